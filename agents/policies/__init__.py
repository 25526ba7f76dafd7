"""The agents, and the specs that name them. None needs torch."""
