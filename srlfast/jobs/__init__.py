"""Parsing files: readers, writers, and jobs that survive being killed."""
