"""Presents what was computed: tidy frames, comparisons, equations and sentences."""
