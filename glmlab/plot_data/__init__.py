"""The numbers that only plots need. Nothing here draws."""
