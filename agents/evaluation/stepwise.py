"""One match, a step at a time, on envs that the caller steps: for people's tables and replays."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from coop_envs.apis.env import CardGameEnv
from coop_envs.apis.policy import Player, part
from coop_envs.apis.seating import Seating, unused_number
from coop_envs.core.game import PLAYING
from coop_envs.core.rng import seed_keys
from coop_envs.replay import Replay

_ROW = np.array([0])


class Match:
    """Call `act`, `skip` or `retrace` before each step, `game_over` after each game, then `end`.

    An agent's chance depends only on the seed, the round and the step. So a new `Match` that
    catches up on the games so far goes on as this one would.

    Args:
        players: For each seat, a player or `None` for a person.
        seed: For the agents' own chance.
    """

    def __init__(self, players: Sequence[Player | None], seed: int) -> None:
        self.players, self.seed, self.round, self.step = players, seed, 0, 0
        self.number = unused_number()
        self._seating = Seating.of_team(players, 1)
        self._seating.rows["key"] = seed_keys(seed)
        self._seating.begin(_ROW, self.number)

    def act(self, env: CardGameEnv, mask: np.ndarray | None = None) -> int:
        """What the player whose turn it is chooses."""
        seat = int(env.record.actor)
        seeds = np.random.SeedSequence([self.seed, self.step, self.round]).generate_state(1, "u8")
        seen = env.observe(seat)[None], (env.action_masks() if mask is None else mask)[None]
        action = self._seating.choose(env.batch, np.array([seat]), *seen, seeds=seeds)[0]
        self.step += 1
        return int(action)

    def skip(self, env: CardGameEnv) -> None:
        """Count a step that no policy is asked for. Those that watch are shown it."""
        self._seating.watch(env.batch, _ROW + int(env.record.actor), _ROW)
        self._seating.rows["called"] |= 1 << int(env.record.actor)
        self._seating.rows["draws"] += 1
        self.step += 1

    def retrace(self, env: CardGameEnv, action: int) -> None:
        """Count a step that was played before. A player that remembers or watches is shown it."""
        player = self.players[int(env.record.actor)]
        if player is None or not (player.has_memory or part(player.policy, "watch")):
            self.skip(env)
        elif "replies" in part(player.policy, "counts"):  # left no choice, it asks no model again
            self.act(env, np.arange(env.game.actions) == action)
        else:
            self.act(env)

    def game_over(self, env: CardGameEnv) -> None:
        """Tell the players, and begin the next round."""
        self._seating.game_over(env.batch, _ROW)
        self.round, self.step = self.round + 1, 0
        self._seating.begin(_ROW, unused_number(), self.round)

    def end(self) -> None:
        """Tell the players that the match is over, finished or not."""
        self._seating.match_over(_ROW)

    def catch_up(self, replay: Replay) -> Self:
        """Show a game's steps to the players that have a memory, and its end if it has one."""
        for env, action in replay.steps():
            if action is not None:
                self.retrace(env, action)
            elif env.record.outcome != PLAYING:
                self.game_over(env)
        return self
