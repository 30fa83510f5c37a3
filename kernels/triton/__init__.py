"""Triton kernels for mean-field inference on a GPU."""
