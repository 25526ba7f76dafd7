"""One file for each built-in learner: its networks, its rollout and its loss."""
