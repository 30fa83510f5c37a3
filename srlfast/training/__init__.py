"""Recipes, gold targets and the training loop."""
