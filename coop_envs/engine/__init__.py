"""Running any game's rules on an array of states."""
