"""What a seat that watches must be shown, worked out with one plain env; and one that notes it."""

import zlib
from collections import defaultdict
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from coop_envs.games.frosty_leader.actions import SAY


class Seen(NamedTuple):
    call: str  # "act", "watch" or "game_over"
    observation: bytes
    previous_action: int
    first: bool


def by_sight(observations, masks):
    """A legal action that follows from the observation alone, so that a deal fixes its game."""
    legal = [np.flatnonzero(mask) for mask in masks]
    digests = [zlib.crc32(observation.tobytes()) for observation in observations]
    return np.array([own[digest % len(own)] for own, digest in zip(legal, digests, strict=True)])


def stories_of(env, actions=None, **reset):
    """For each seat, all that it sees of the env's next game, in which all play `by_sight`."""
    bare, (observation, info) = env.unwrapped, env.reset(**reset)
    stories, action, is_over = [[] for _ in range(bare.task.players)], -1, False
    while True:
        for seat, story in enumerate(stories):
            view, previous = bare.observe(seat), action
            if action >= SAY:
                previous = SAY + int(view[bare.observation_parts["word"]].argmax())
            call = "game_over" if is_over else "act" if seat == info["seat"] else "watch"
            story.append(Seen(call, view.tobytes(), previous, not story))
        if is_over:
            return [(seat, *story) for seat, story in enumerate(stories)]
        if actions is None:
            action = int(by_sight([observation], [info["action_mask"]])[0])
        else:
            action = actions[len(stories[0]) - 1]
        observation, _, terminated, truncated, info = env.step(action)
        is_over = terminated or truncated


def stories_from(env_id, seed, games, state=None, **options):
    """By game and seat, for the games that follow one seeded reset."""
    env = gym.make(env_id, **options)
    first = stories_of(env, seed=seed, options=state and {"state": state})
    return [first, *(stories_of(env) for _ in range(games - 1))]


class Diarist:
    """Plays `by_sight`. `stories` has each game that it saw to its end, after its seat."""

    def __init__(self):
        self.open, self.stories, self.contexts = defaultdict(list), [], []

    def __call__(self, observations, masks, context):
        self.note("act", observations, context)
        return by_sight(observations, masks)

    def watch(self, observations, context):
        self.note("watch", observations, context)

    def game_over(self, observations, context):
        self.note("game_over", observations, context)
        for key in zip(context.game, context.seat, strict=True):
            self.stories.append((key[1], *self.open.pop(key)))

    def note(self, call, observations, context):
        self.contexts.append(context)
        for row, view in enumerate(observations):
            seen = Seen(call, view.tobytes(), context.previous_action[row], context.first[row])
            self.open[context.game[row], context.seat[row]].append(seen)
