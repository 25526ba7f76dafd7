"""Checks on users' values, files and memory."""
