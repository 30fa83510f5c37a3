"""The official scorer, breakdowns of errors, and evaluating a model."""
