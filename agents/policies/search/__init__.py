"""Search that works for any game: a Monte Carlo planner and an exact solver."""
