"""`make listener`: train and measure `listener`, its controls and its ablations."""
