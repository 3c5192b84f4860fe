"""Small functions for lessons: odds, grouped data and the likelihood of a guess."""
