"""One folder a game. Nothing outside a game's folder depends on which game it is."""
