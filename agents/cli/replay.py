"""`coop replay`."""

from pathlib import Path
from typing import Annotated

import typer


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A saved game.")],
    gif: Annotated[
        Path | None,
        typer.Option(help="Write an animation to this new file, and print no positions."),
    ] = None,
    seat: Annotated[
        int | None,
        typer.Option(help="Whose view to show.", show_default="the seat that acts"),
    ] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Show hidden hands and face-down tiles too.")
    ] = False,
    seconds: Annotated[float, typer.Option(help="How long the GIF shows each step.")] = 1.0,
) -> None:
    """Print a saved game step by step, or write it as a GIF."""
    from coop_envs.guards.files import require_new
    from coop_envs.replay import Replay

    saved = Replay.load(file)
    if gif is None:
        print(*saved.texts(seat, reveal), sep=f"\n{'-' * 72}\n")
    else:
        saved.save_gif(require_new(gif), seat, seconds, reveal)
        print(f"Saved {gif}")
