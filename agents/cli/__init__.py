"""The `coop` program. Each command imports what it needs when it runs, so help is quick."""

import io
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Any

import typer

from ..console.output import tell
from ..policies.user_code import causes, is_refusal, original, passed_through_users_code
from . import listing, protocols, replay, studies, table, train, upgrade

app = typer.Typer(
    help="Cooperative card games for reinforcement learning: train, compare, solve and play.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("list")(listing.listing)
app.command()(listing.rules)
app.command()(train.train)
app.command("eval")(protocols.evaluate)
app.command()(protocols.crossplay)
app.command()(protocols.benchmark)
app.command()(protocols.strangers)
app.command()(protocols.lexicon)
app.command()(protocols.solve)
app.command()(protocols.exam)
app.command()(table.play)
app.command()(table.serve)
app.command()(replay.replay)
app.command()(studies.sweep)
app.command()(studies.report)
app.command()(upgrade.upgrade)
app.command()(table.backup)
app.command()(table.forget)

# Options that take several values after one flag, and what such a value looks like.
_SEVERAL = {"--set": r"\s*\w+\s*=.*", "--hp": r"\s*\w+\s*=.*", "--partners": r"[^-].*"}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A refusal gets one message and exit status 2; a bug gets its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # no name may cost a finished result
    before = signal.signal(signal.SIGTERM, _interrupt)
    with warnings.catch_warnings():
        warnings.showwarning = _note
        try:
            bug = _run(_one_flag_each(sys.argv[1:] if arguments is None else arguments))
        finally:
            signal.signal(signal.SIGTERM, before)
    if bug is not None:
        raise bug


def _run(arguments: list[str]) -> BaseException | None:
    """Exits, unless there is a bug. That is returned, so that raising it keeps its own causes."""
    try:
        app(arguments, prog_name="coop")
    except SystemExit as stop:
        # The parser takes any EOFError for the end of the input, and only says "Aborted".
        for cause in causes(stop):
            if isinstance(cause, EOFError) and passed_through_users_code(cause):
                return cause
        raise
    except Exception as error:
        if not is_refusal(error):
            return original(error)
        reason = error.strerror if isinstance(error, OSError) and not error.filename else None
        tell(f"error: {reason or error}")
        sys.exit(2)
    return None


def _one_flag_each(arguments: Sequence[str]) -> list[str]:
    """`--set a=1 b=2` as `--set a=1 --set b=2`, which is all that the parser knows."""
    spelt: list[str] = []
    for word in arguments:
        flag = spelt[-2] if len(spelt) > 1 else ""
        if flag in _SEVERAL and re.fullmatch(_SEVERAL[flag], word, re.DOTALL):
            spelt.append(flag)
        spelt.append(word)
    return spelt


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def _note(message: Warning | str, *where: Any, **more: Any) -> None:
    tell(f"note: {message}")
