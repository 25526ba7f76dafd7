"""`coop upgrade`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..console.output import say, tell


def upgrade(
    old: Annotated[Path, Argument(metavar="OLD", help="It is never changed.")],
    new: Annotated[Path, Argument(metavar="NEW", help="It must not exist yet.")],
    one_pickler: Annotated[
        bool | None,
        Option(help="For several pickles in a file: whether one Pickler wrote them all."),
    ] = None,
) -> None:
    """Copy an earlier release's pickle so that this release loads it.

    OLD is a file of pickle, cloudpickle or torch.save that holds envs or policies, a model's .zip
    that a callback saved, or the rows of coop_envs.functional as .npy. Runs, studies, results and
    replays need no upgrade.

    Reading a pickle runs code, so upgrade only your own files.
    """
    from ..store.migrations.upgrade import upgrade

    sys.path.append(str(Path.cwd()))  # for the user's own classes, as with a spec
    upgrade(old, new, lambda note: tell(f"note: {note}"), one_pickler)
    say(f"Saved {new}")
