"""Plain types: settings, options, what defines a model, and what it predicts."""
