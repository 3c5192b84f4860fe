"""What R adds to statsmodels' families: starting values, bounds, likelihoods, valid responses."""
