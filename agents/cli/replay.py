"""`coop replay`."""

from pathlib import Path
from typing import Annotated

import typer


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A saved game.")],
    gif: Annotated[
        Path | None, typer.Option(help="Write an animation to this new file, and print no tables.")
    ] = None,
    seat: Annotated[
        int | None,
        typer.Option(help="Whose view to show of hidden hands.", show_default="the seat that acts"),
    ] = None,
    seconds: Annotated[float, typer.Option(help="How long the GIF shows each step.")] = 1.0,
) -> None:
    """Print a saved game step by step, or write it as a GIF."""
    from coop_envs.guards.files import require_new
    from coop_envs.replay import Replay

    game = Replay.load(file)
    if gif is None:
        print(*game.tables(seat), sep=f"\n{'-' * 72}\n")
    else:
        game.save_gif(require_new(gif), seat, seconds)
        print(f"Saved {gif}")
