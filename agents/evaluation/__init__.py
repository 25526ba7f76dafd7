"""Playing teams on the same deals, and saying how sure the figures are."""
