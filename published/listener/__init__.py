"""`make listener`: train `listener`, its controls and its ablations, and publish their figures."""
