"""The ways in: thin adapters over the engine."""
