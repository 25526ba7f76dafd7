"""Training: the built-in learners, users' own, and the run that each of them writes."""
