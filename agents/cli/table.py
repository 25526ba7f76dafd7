"""`coop play` and `coop serve`, and for an experiment's folder `coop backup` and `coop forget`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from coop_envs.guards.checks import Refusal

from ..console.extras import require
from ..console.output import say, tell
from .arguments import EnvId, Settings, parse_settings

Folder = Annotated[Path, Argument(metavar="DIR", help="An experiment's folder.")]


def play(
    env_id: EnvId,
    seat: Annotated[
        list[int] | None, Option(help="A seat that you play; repeat it for more.", show_default="0")
    ] = None,
    agent: Annotated[
        list[str] | None,
        Option(
            help="The agent in the other seats; repeat it to give one for each.",
            show_default="scripted",
        ),
    ] = None,
    hint: Annotated[str, Option(help="The agent that gives hints.")] = "scripted",
    seed: Annotated[int | None, Option(help="Picks the deal.", show_default="a new one")] = None,
    state: Annotated[
        Path | None, Option(help="Start from the position or saved game in this file.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Take a seat at the table, with agents in the others."""
    from ..table.terminal import TerminalGame, opening

    replay = opening(env_id, parse_settings(settings), seed, state)
    TerminalGame(replay, seat or [0], agent or ["scripted"], hint).run()


def serve(
    file: Annotated[
        Path | None, Argument(metavar="[EXPERIMENT.toml]", help="Without one, open tables.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The experiment's folder: a new one, or one to go on with.")
    ] = None,
    agent: Annotated[
        list[str] | None,
        Option(
            help="An agent that open tables offer; repeat it for more.",
            show_default="pupil, adaptive, scripted, pretrained, planner, random",
        ),
    ] = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A host name by which browsers reach it, as by a proxy."),
    ] = None,
) -> None:
    """Play in a browser, or run an experiment with people."""
    require("web")
    from ..table import server
    from ..table.experiment.setup import running
    from ..table.lobby import Lobby

    if (file is None) != (out is None):
        raise Refusal("an experiment takes both its file and --out DIR, and open tables neither")
    if file and agent:
        raise Refusal("--agent is for open tables; an experiment's file names its partners")
    if not host.strip():
        raise Refusal("--host is empty; 0.0.0.0 listens on every address")
    names = [host, *(allow_host or ())]
    with server.listening(host, port) as listener:
        if file is None or out is None:
            server.serve(Lobby(agent or ()), listener, names)
            return
        with running(file, out) as site:
            server.serve(site, listener, names, f"?{site.experiment.id_parameter}=ID")


def backup(
    folder: Folder,
    out: Annotated[Path, Argument(metavar="COPY", help="A new folder.")],
) -> None:
    """Copy an experiment's data, also while it is being served."""
    from ..table.experiment.database import opened

    with opened(folder) as database:
        database.back_up(out)
    say(f"Saved in {out}, which `coop report` and `coop serve --out` take as they do {folder}.")


def forget(
    folder: Folder,
    participant: Annotated[str, Argument(metavar="ID", help="The id from their link.")],
) -> None:
    """Delete all of a participant's data from an experiment."""
    from ..table.experiment import database, report

    with database.opened(folder) as stored:
        for removed in report.forget(stored, stored.number_of(participant)):
            say(f"Removed the report in {removed}; `coop report` writes it again.")
        while not stored.empty_log(wait_ms=5000):
            tell("waiting for another program to finish reading the database")
    say(f"Deleted {participant}. Copies of the data outside {folder} are yours to delete.")
    for path in report.files_naming(folder, participant):
        say(f"So is {path}, a file of your own that still has that id.")
