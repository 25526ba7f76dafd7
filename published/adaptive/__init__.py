"""Building `adaptive`, and measuring what docs/leaderboard.md says of it: `make adaptive`."""

from pathlib import Path

LEADER, SILENT = "FrostyParadeLeader-v0", "FrostyParadeSilent-v0"
MATCH, MATCHES = 6, 50  # of the curves
PAGE = Path(__file__).resolve().parents[2] / "docs" / "leaderboard.md"
