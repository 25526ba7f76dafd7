"""Learned policies. Only training imports torch and Stable-Baselines3; loading needs neither."""
