"""Generalized linear models with R's formulas, tables and numbers."""
