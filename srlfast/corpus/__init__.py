"""Labelled corpora: one module for each file format, and the official scoring rules."""
