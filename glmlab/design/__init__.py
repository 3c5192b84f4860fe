"""From a data frame and a formula's terms to the response and the columns of the model."""
