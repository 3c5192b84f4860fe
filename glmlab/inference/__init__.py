"""Tests, intervals and effects. Numbers only."""
