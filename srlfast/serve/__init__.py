"""`srlfast serve`: the pipeline behind HTTP."""
