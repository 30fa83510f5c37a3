"""Helpers that know nothing of semantic roles."""
