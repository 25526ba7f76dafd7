"""`python -m published.named_kid`: who learns the code in which word 3 means kid 3?

Newcomers tend to use that code. `KidNamer` keeps to it in both roles, and no agent was trained with
this program. It counts how often its follower plays the named kid, when it holds that kid's card.
"""

from pathlib import Path
from typing import Any

import numpy as np

import coop_agents
from benchmarks.page import DOCS, fill, table
from coop_agents.evaluation.benchmark import ID, MATCH
from coop_agents.evaluation.statistics import share_interval
from coop_envs import Context
from coop_envs.games.frosty_leader.actions import SAY
from coop_envs.games.frosty_leader.observation import LAYOUT
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS, PAIRS
from coop_envs.guards.files import read_json, write_json

FIGURES, PAGE = Path(__file__).with_suffix(".json"), DOCS / "playing.md"
AGENTS, MATCHES = ("pupil", "listener", "adaptive", "random"), 200


class KidNamer:
    """Its own card plays as a leader are `scripted`'s."""

    def __init__(self) -> None:
        self._scripted = coop_agents.load("scripted", ID)
        self._games: dict[int, tuple[np.ndarray, Any]] = {}  # the parade, and the last view
        self.obeyed: dict[tuple[int, int], list[bool]] = {}  # by match and round

    def watch(self, observations: np.ndarray, context: Context) -> list[tuple[np.ndarray, Any]]:
        views = np.rint(observations / LAYOUT.scale).astype(np.int8).view(LAYOUT.dtype)[:, 0]
        for row, view in enumerate(views):
            game, action = int(context.game[row]), int(context.previous_action[row])
            parade, last = self._games.get(game, (np.arange(MAX_KIDS), view))
            if last.leader[0] and last.word.any():
                named = parade.tolist().index(last.word.argmax())
                if last.hands[1, named] and not last.invited[named]:
                    is_named = action != actions.DISCARD and actions.POSITION[action] == named
                    key = context.match[row], context.round[row]
                    self.obeyed.setdefault(key, []).append(is_named)
            actions.follow_kids(parade, action, last.invited.argmax())
            self._games[game] = parade, view
        return [self._games[game] for game in context.game.tolist()]

    def __call__(self, observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        chosen = np.array(self._scripted(observations, masks))
        for row, (parade, view) in enumerate(self.watch(observations, context)):
            if view.speaking:
                chosen[row] = SAY + parade[_best_place(view)]
            elif not view.leader[0]:
                place = parade.tolist().index(view.word.argmax())
                legal = np.flatnonzero(masks[row]).tolist()
                chosen[row] = max(legal, key=lambda action: _obedience(action, place))
        return chosen


def _best_place(view: Any) -> int:
    """Of the kid that the follower should play: for the best trade with an invited or own card."""
    gains = np.full((MAX_KIDS, MAX_KIDS), -9)
    for gain, (front, back) in zip(view.gains, PAIRS, strict=True):
        gains[front, back] = gains[back, front] = gain
    own, theirs = (hand[:MAX_KIDS] + hand[MAX_KIDS] > 0 for hand in view.hands[:2])
    others = view.invited > 0 if view.invited.any() else own
    best = gains.max(1, where=others, initial=-9) + 0.5 * (view.hands[1, :MAX_KIDS] > 0)
    return int(np.where(theirs, best, -99).argmax())


def _obedience(action: int, place: int) -> tuple[bool, ...]:
    """The named kid, with its own card if possible, and by an invitation rather than a move."""
    if action == actions.DISCARD:
        return (False,)
    return (
        actions.POSITION[action] == place,
        not actions.USES_WILD[action],
        action >= actions.INVITE,
    )


def measure(agent: Any, matches: int = MATCHES, split: str = "test") -> list[dict[str, Any]]:
    """By round, with the agent in each seat for half of the matches."""
    namer, scores = KidNamer(), []
    for seed, team in enumerate(([agent, namer], [namer, agent])):
        played = coop_agents.evaluate(ID, team, matches // 2, seed, split, match=MATCH)
        scores.append(played.table["score"][0].mean(0))
    found = []
    for round, tiles in enumerate(np.mean(scores, 0)):
        games = [own for (_, number), own in namer.obeyed.items() if number == round]
        shares = np.array([np.mean(own) for own in games])
        found.append({"share": shares.mean(), "ci95": share_interval(shares), "tiles": tiles})
    return found


def blocks() -> dict[str, str]:
    rows = [
        [
            f"`{agent}`",
            *(f"{rounds[n]['share']:.0%}" for n in (0, 2, 4)),
            f"{rounds[2]['tiles']:.2f}",
        ]
        for agent, rounds in read_json(FIGURES).items()
    ]
    header = ["plays the named kid", "game 1", "game 3", "game 5", "tiles in game 3"]
    return {"named kid": table(header, rows)}


if __name__ == "__main__":
    write_json(FIGURES, {agent: measure(agent) for agent in AGENTS})
    fill(PAGE, blocks())
