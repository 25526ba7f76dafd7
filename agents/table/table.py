"""People and agents in the seats of one match. The terminal and the browser both show this."""

import dataclasses
import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coop_envs.apis.policy import Player
from coop_envs.core.game import PLAYING, WIN
from coop_envs.core.records import Record
from coop_envs.engine.actions import refusal
from coop_envs.guards.checks import Refusal
from coop_envs.replay import Replay

from ..evaluation.stepwise import Match
from ..policies.language import FALLBACKS
from .turns import stepping_aside

# The shipped agents that play in a person's place, with the same partner and on the same deals.
PROGRAMS = {
    "listener": "a trained network",
    "adaptive": "works from a library of codes",
    "informed": "the reference, which may question its partner",
}


def secret_seed() -> int:
    """A seed that cannot be guessed, above all those of training and evaluation."""
    return 2**63 + secrets.randbits(63)


class Position(NamedTuple):
    state: Record
    observations: dict[int, np.ndarray]  # of the people's seats


class CardTable:
    """A game is its deal and its actions, so dealing the stored games again restores a table.

    Args:
        players: For each seat, an agent, or `None` for a person.
        seed: For the agents' own chance.
        first: The first round's game, with any actions that it has had.
    """

    def __init__(self, players: Sequence[Player | None], seed: int, first: Replay) -> None:
        self.players = players
        self.people = [seat for seat, player in enumerate(players) if player is None]
        self.match = Match(players, seed)
        self.finished: list[Replay] = []  # the rounds that are over
        self.scores: list[int] = []
        self.round = -1
        self.deal(first)

    def deal(self, game: Replay) -> None:
        """Begin the next round. Agents with a memory are shown the steps that it has had."""
        self.round += 1
        self.game, self.env = dataclasses.replace(game, actions=[]), game.start()
        self.positions = [self._position()]
        self.fallbacks: set[int] = set()  # the steps at which an agent had no valid reply
        self.meant: dict[int, int] = {}  # by step, what a partner would have done for the person
        for action in game.actions:
            with stepping_aside():
                self.match.retrace(self.env, action)
            self._step(action)

    @property
    def actor(self) -> int:
        return int(self.env.record.actor)

    @property
    def over(self) -> bool:
        return bool(self.env.record.outcome != PLAYING)

    @property
    def won(self) -> bool:
        return bool(self.env.record.outcome == WIN)

    @property
    def agent(self) -> Player | None:
        """The agent that is to act, if one is."""
        return None if self.over else self.players[self.actor]

    def legal(self, seat: int) -> list[int]:
        """The actions that a seat may take now."""
        is_to_act = seat == self.actor and not self.over
        return np.flatnonzero(self.env.action_masks()).tolist() if is_to_act else []

    def play(self, action: int) -> None:
        """Take the step of the person who is to act."""
        if action not in self.legal(self.actor):
            raise Refusal(refusal(self.env.task, self.env.record, action))
        with stepping_aside():
            self.match.skip(self.env)
        self._step(action)

    def play_agent(self) -> None:
        before = FALLBACKS.get()
        with stepping_aside():
            action = self.match.act(self.env)
        self._step(action)
        if FALLBACKS.get() > before:
            self.fallbacks.add(len(self.game.actions) - 1)

    def play_agents(self) -> None:
        """Until a person is to act, or the game is over."""
        while self.agent is not None:
            self.play_agent()

    @stepping_aside()
    def end(self) -> None:
        self.match.end()

    @stepping_aside()
    def hint(self, adviser: Player) -> int:
        """What an agent would play in the acting seat. Asking again gives the same answer."""
        seats = [adviser if seat == self.actor else None for seat in range(len(self.players))]
        match = Match(seats, self.match.seed).catch_up(self.game)
        action = match.act(self.env)
        match.end()
        return action

    def told(self, step: int, seat: int) -> str:
        """A step of this game in words, as a seat perceived it."""
        game, options = self.env.game, self.env.task.game_options
        state, action = self.positions[step].state, self.game.actions[step]
        if game.action_as_seen is not None:
            action = game.action_as_seen(state, options, action, seat)
        return f"Seat {state.actor}: {game.action_name(state, options, action)}"

    def _step(self, action: int) -> None:
        self.env.step(action)
        self.game.actions.append(action)
        self.positions.append(self._position())
        if self.over:
            self.finished.append(self.game)
            self.scores.append(int(self.env.record.score))
            with stepping_aside():
                self.match.game_over(self.env)

    def _position(self) -> Position:
        seen = {seat: self.env.observe(seat) for seat in self.people}
        return Position(self.env.record.copy(), seen)


def scores_of(players: Sequence[Player], seed: int, games: Sequence[Replay]) -> list[int]:
    """With the `seed` of the person's table, a partner draws the code that it had there."""
    first, *later = (dataclasses.replace(game, actions=[]) for game in games)
    table = CardTable(players, seed, first)
    table.play_agents()
    for game in later:
        table.deal(game)
        table.play_agents()
    table.end()
    return table.scores
