"""`coop replay`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from coop_envs.guards.checks import Refusal

from ..console.output import print_json, say
from ..console.tables import Cell, Table, print_table
from .arguments import Json

_BAR = 20  # characters for certain victory


def replay(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="A saved game, or the games of a match in order.")
    ],
    gif: Annotated[
        Path | None, Option(help="Write an animation to this new file, and print no positions.")
    ] = None,
    seat: Annotated[
        int | None, Option(help="Whose view to show.", show_default="the seat that acts")
    ] = None,
    reveal: Annotated[
        bool, Option("--reveal", help="Show hidden hands and face-down tiles too.")
    ] = False,
    beliefs: Annotated[
        int | None,
        Option(
            metavar="SEAT",
            help="Show what `adaptive`, in this seat, believes that each word means.",
        ),
    ] = None,
    seconds: Annotated[float, Option(help="How long the GIF shows each step.")] = 1.0,
    review: Annotated[
        bool, Option("--review", help="Show what each action threw away, and what was luck.")
    ] = False,
    plot: Annotated[
        Path | None, Option(help="Review the game, and plot it in this new PNG, SVG or PDF.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a saved game or match step by step, review a game, or write either as a GIF."""
    from coop_envs.guards.files import require_new
    from coop_envs.replay import Replay, write_gif

    games = [Replay.load(file) for file in files]
    if review or plot is not None:
        if gif is not None or seat is not None or reveal or beliefs is not None:
            raise Refusal(
                "a review shows no positions, so it takes no --gif, --seat, --reveal or --beliefs"
            )
        if len(games) > 1:
            raise Refusal(f"a review is of one game, not of {len(games)}")
        _review(games[0], plot, as_json)
        return
    if as_json:
        raise Refusal("--json is for --review; the saved game is JSON already")
    task = _task_of(games, files)
    shown = None if beliefs is None else _beliefs(task, games, beliefs)
    if seat is None and not reveal:
        seat = beliefs
    if gif is None:
        texts = (text for game in games for text in game.texts(seat, reveal))
        say(f"\n{'-' * 72}\n".join(texts if shown is None else shown.below_texts(texts)))
    else:
        pictures = (picture for game in games for picture in game.pictures(seat, reveal))
        write_gif(require_new(gif), pictures if shown is None else shown.below(pictures), seconds)
        say(f"Saved {gif}")


def _task_of(games: list[Any], files: list[Path]) -> Any:
    task, *others = (game.start().task for game in games)
    for other, file in zip(others, files[1:], strict=True):
        if other.game is not task.game or other.rule_options != task.rule_options:
            raise Refusal(f"{file} has other rules than {files[0]}, so they are not one match")
    return task


def _beliefs(task: Any, games: list[Any], seat: int) -> Any:
    from ..catalogue import policy_for
    from ..rooms import part_of

    room = part_of(task.game, "beliefs")
    if room is None:
        raise Refusal(f"--beliefs shows what words mean, and {task.game.name} has none")
    return room.Beliefs(policy_for("adaptive", task), games, seat)


def _review(saved: Any, plot: Path | None, as_json: bool) -> None:
    from coop_envs.guards.files import require_new

    from ..evaluation.review import plot_review, review

    if plot is not None and require_new(plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise Refusal(f"--plot must name a .png, .svg or .pdf file, not {plot}")
    found = review(saved)
    if plot is not None:
        plot_review(plot, found)
    if as_json:
        print_json(found)
        return
    print_table(Table.of("", map(_row, found["steps"])))
    say(
        f"The game is {found['outcome']}. Best play would have won {found['start']:.3f} from the "
        f"start. Play threw away {abs(found['play']):.3f}, and luck "
        f"{'gave' if found['luck'] >= 0 else 'took'} {abs(found['luck']):.3f}, "
        f"which leaves {found['end']:.3f}."
    )
    if not found["exact"]:
        say("Estimates are lookahead's, and their errors count as play or luck in these sums.")
    if plot is not None:
        say(f"Saved {plot}")


def _row(step: dict[str, Any]) -> dict[str, Cell]:
    source = "exact" if step["exact"] else "estimate"
    return {
        "step": step["step"],
        "seat": step["seat"],
        "action": step["name"],
        "win probability": f"{step['win_probability']:.3f} {source}",
        "": "#" * round(_BAR * step["win_probability"]),
        "thrown away": f"{step['thrown_away']:.3f}" if step["better"] else None,
        "better": step["better"],
        "then luck": f"{step['luck']:+z.3f}",
    }
