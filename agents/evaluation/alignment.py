"""Renaming agents' words so that they agree best, for `coop crossplay --align-words`.

Each agent follows a leader who plays at random and always says one word: once for each word, on
the same deals. Up to its first step those games are the same for every agent, whatever it
remembers or watches. The renamings under which two agents most often take the same step then play
a few games, and the one that scores most is kept.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context, Player, part
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal

from ..deals import Deals
from ..policies.masked import Random
from ..rooms import part_of
from .moves import Move
from .play import play_games
from .protocol import Lineup

_FEWEST, _MOST = 50, 400  # deals to search on
_HEATS = {8: 4, 2: 1}  # so many of the best renamings play a quarter of that many, and then all


def aligned(
    task: Task, players: Sequence[Player], lineups: Sequence[Lineup], scored: Deals
) -> tuple[list[Lineup], dict[str, Any]]:
    """The lineups, with the later agent of each pair renamed; and what the JSON says of that."""
    room = part_of(task.game, "words")
    if room is None or (words := len(room.actions_of(task))) < 2 or task.options["shuffle_words"]:
        raise Refusal("align_words needs two or more words, which the task does not shuffle")
    if unfixed := [one.name for one in players if not room.has_one_numbering(one.policy)]:
        raise Refusal(
            f"{unfixed[0]} draws its words anew in each match, so no renaming fits it; "
            "for align_words, give generated a code=N, and drop words=shuffled"
        )
    deals = Deals(min(max(scored.games, _FEWEST), _MOST), scored.seed + 1, "training")
    # The reference asks what its partner's words mean, so their names are nothing to it.
    steps = {
        place: _first_steps(task, room, player, deals)
        for place, player in enumerate(players)
        if not part(player.policy, "origin").questions_partner
    }
    every = np.array(list(itertools.permutations(range(words))))
    renamings, renamed = np.tile(every[0], (len(players), len(players), 1)), {}
    for one, other in itertools.combinations(steps, 2):
        agreed = (steps[one][:, None] == steps[other]).mean(2)[range(words), every].mean(1)
        best = every[np.argsort(-agreed, kind="stable")]
        for entrants, share in _HEATS.items() if agreed.max() < 1 else ():
            heat = Deals(deals.games // share, deals.seed + share, deals.split)
            scores = renamed_scores(task, players[one], players[other], best[:entrants], heat)
            best = best[np.argsort(-scores, kind="stable")]
        renamings[one, other], renamings[other, one] = best[0], best[0].argsort()
        renamed[one, other] = {players[other]: room.renamed(players[other], task, best[0])}
    lineups = list(lineups)
    for place, lineup in enumerate(lineups):
        one, other = sorted((lineup.agent, lineup.partner))
        seated = [renamed.get((one, other), {}).get(each, each) for each in lineup.players]
        lineups[place] = lineup._replace(players=seated)
    found = {"renamings": (renamings + 1).tolist(), "renamings_found_on": deals.split}
    return lineups, {"align_words": True} | found


def renamed_scores(
    task: Task, one: Player, other: Player, renamings: np.ndarray, deals: Deals
) -> np.ndarray:
    """The pair's mean score under each renaming, on the same deals, which rotate the seatings."""
    players = [one, *(part_of(task.game, "words").renamed(other, task, each) for each in renamings)]
    which, dealt = np.divmod(np.arange(len(renamings) * deals.games), deals.games)
    turn, lone_seat = np.divmod(dealt[:, None], task.players)
    lineups = np.where((lone_seat == range(task.players)) == turn % 2, 0, 1 + which[:, None])
    every = deals._replace(games=len(dealt))
    played = play_games(task, players, every, lineups=lineups, dealt=dealt)
    return np.asarray(played.scores.reshape(len(renamings), -1).mean(1))


def _first_steps(task: Task, room: Any, player: Player, deals: Deals) -> np.ndarray:
    """By word and deal. Seat 0 leads first."""
    at_random, words = Random(task), room.actions_of(task)

    def lead(word: int, observations: Any, masks: np.ndarray, context: Context) -> np.ndarray:
        return np.where(masks[:, word], word, at_random(observations, masks, context))

    def note(steps: np.ndarray, move: Move) -> None:
        rows, _, actions, _ = room.heard(task, move.before.observations, move.actions)
        is_first = steps[move.games[rows]] < 0
        steps[move.games[rows[is_first]]] = actions[is_first]

    first_steps = np.full((len(words), deals.games), -1)
    for word, steps in zip(words, first_steps, strict=True):
        team = [Player(functools.partial(lead, word)), *[player] * (task.players - 1)]
        play_games(task, team, deals, watch=functools.partial(note, steps))
    return first_steps
