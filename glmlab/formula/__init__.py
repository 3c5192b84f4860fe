"""From the text of an R formula to its terms. Nothing here sees data."""
