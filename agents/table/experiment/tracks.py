"""The benchmark's practice tracks as partners, and what programs score in the people's places."""

import functools
from typing import Any

from coop_envs.apis.policy import Player
from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal, one_of

from ...catalogue import policy_for
from ...console.progress import progress_bar
from ...evaluation.benchmark import ID, TRACKS, Track
from ..table import PROGRAMS, scores_of
from .database import Database
from .design import agents_seed, partner_of, stages
from .file import Experiment

_PREFIX = "benchmark@track="


def is_track(partner: str) -> bool:
    return partner.casefold().startswith(_PREFIX)


def track_partner(experiment: Experiment, partner: str, seed: int) -> Player:
    """Whom a match meets. `seed` is that of its table."""
    if experiment.task != ID or experiment.checked_task().differences(make_task(ID, {}).options):
        raise Refusal(f"the benchmark's tracks are played on {ID}, without options")
    partners = _partners(one_of("track", partner[len(_PREFIX) :].strip().casefold(), TRACKS))
    return partners[seed % len(partners)]


@functools.cache
def _partners(track: str) -> list[Player]:
    return Track.named(make_task(ID, {}), track, 1, practice=True).partners


def programs_games(database: Database, experiment: Experiment) -> list[dict[str, Any]]:
    """Each program plays each match that those who finished had on a track."""
    last, task = len(stages(experiment)) - 1, experiment.checked_task()
    matches = [
        (who, stage, match, partner)
        for who in database.rows("SELECT * FROM participants WHERE stage = ? ORDER BY 1", last)
        for stage, (kind, match) in enumerate(stages(experiment))
        if kind == "match" and match
        if is_track(partner := partner_of(experiment, who["slot"], match))
    ]
    programs = [Player(policy_for(name, task), name) for name in PROGRAMS if matches]
    secret, rows = bytes.fromhex(database.about["secret"]), []
    with progress_bar("the programs' matches", len(matches)) as advance:
        for done, (who, stage, match, partner) in enumerate(matches, 1):
            seed = agents_seed(secret, who["number"], stage)
            games = database.replays_of(who["number"], match, experiment)
            for program in programs:
                players = [track_partner(experiment, partner, seed)] * task.players
                players[experiment.seat] = program
                scores = scores_of(players, seed, games)
                rows.append({"partner": partner, "player": program.name, "scores": scores})
            advance(done)
    return rows
