"""Tests, intervals and effects. Numbers only."""

__all__: list[str] = []
