"""Progress on standard error: a bar on a terminal, and a line a tenth in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress
from rich.console import Console

from .output import printable, tell

_LOG_SECONDS = 2  # at least, between lines of a log


@contextmanager
def progress_bar(title: str, total: int, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Yields `update(done, note="")`."""
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        disable=not (shown and console.is_terminal),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    task = bar.add_task(printable(title), total=total, note="")
    logged_tenth, logged_at = 0, monotonic()

    def update(done: int, note: str = "") -> None:
        nonlocal logged_tenth, logged_at
        tenth = 10 * done // max(total, 1)
        if not bar.disable:
            bar.update(task, completed=done, note=printable(note))
        elif shown and tenth > logged_tenth and monotonic() - logged_at > _LOG_SECONDS:
            logged_tenth, logged_at = tenth, monotonic()
            tell(f"{title}: {done:,} of {total:,} {note}".rstrip())

    with bar:
        yield update
