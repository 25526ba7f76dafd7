"""What the environment tests share: the tasks to try, and ways to play them."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import coop_envs  # noqa: F401 (registers the ids)

TESTS = Path(__file__).parent
FROSTY, HIDDEN, FAIRY = "FrostyParade-v0", "FrostyParadeHidden-v0", "FairyGarden-v0"
FROSTY_MINI, FAIRY_MINI = "FrostyParadeMini-v0", "FairyGardenMini-v0"
LEADER, SILENT = "FrostyParadeLeader-v0", "FrostyParadeSilent-v0"
FIRST_IDS = [FROSTY, "FrostyParadeExpert-v0", HIDDEN, FROSTY_MINI, FAIRY, FAIRY_MINI]
IDS = [*FIRST_IDS, LEADER, SILENT]
TINY = "Ladder-v0"  # in tiny_game/, and registered only for the tests that take it as `env_id`
INFO_KEYS = {"action_mask", "seat", "score", "is_success", "illegal_action"}

FROSTY_POSITION = {
    "parade": [1, 2, 3, 4, 5, 6],
    "tiles": [[2, 1, 3, 4, 5, 6], [6, 1, 3, 4, 5, 2]],
    "completed": 3,
    "hands": [[1, 4, "wild"], [2, 2, 6]],
    "decks": [[], [5, 3, "wild", 1]],
    "turn": 0,
    "invite": None,
}
FAIRY_POSITION = {
    "hands": [["purple", "purple", "rainbow", "wand"], ["pink", "unicorn"]],
    "deck": ["winter", "orange", "winter"],
    "storm": ["pink", "yellow"],
    "snow": {"purple": 0, "pink": 3, "yellow": 1, "orange": 2},
    "jewels": ["yellow"],
    "turn": 0,
    "phase": "action",
}

_TILES = [[1, 2, 3], [2, 1, 3], [1, 3, 2], [3, 2, 1], [2, 3, 1]]
_FEWEST = {"colours": 2, "freeze_at": 2, "hand_limit": 3, "fairies": 3, "storms": 1, "winters": 1}
_MOST = {"freeze_at": 6, "hand_limit": 8, "fairies": 12, "storms": 15, "winters": 30}

# Every id, both ends of every option's range, and games small enough to be won by chance.
TASKS = [(env_id, {}) for env_id in IDS] + [
    (FROSTY, {"players": 3, "difficulty": "easy", "draw_after_discard": True}),
    (FROSTY, {"players": 4, "goal": 10, "copies": 5, "wilds": 5, "one_deck": True}),
    (FROSTY, {"players": 4, "goal": 1, "kids": 3, "copies": 1, "wilds": 1}),
    (FROSTY, {"goal": 2, "kids": 3, "copies": 1, "wilds": 0, "skip_forced": True}),
    (FROSTY, {"players": 3, "goal": 3, "kids": 3, "tiles": _TILES, "reward": "shaped"}),
    (HIDDEN, {"players": 4, "goal": 2, "kids": 3, "wilds": 0, "reward": "win"}),
    (HIDDEN, {"players": 3, "kids": 5, "copies": 5, "wilds": 5, "draw_after_discard": True}),
    (LEADER, {"players": 3, "words": 8, "shuffle_words": True, "kids": 3, "reward": "shaped"}),
    (
        LEADER,
        {"players": 4, "words": 1, "kids": 3, "goal": 3, "tiles": _TILES, "skip_forced": True},
    ),
    (LEADER, {"players": 3, "kids": 4, "word_noise": 0.5, "shuffle_words": True}),
    (LEADER, {"kids": 3, "copies": 5, "wilds": 5, "word_noise": 1, "fixed_leader": True}),
    (SILENT, {"players": 3, "kids": 4, "wilds": 5, "one_deck": True, "draw_after_discard": True}),
    (FAIRY, {"players": 3, "colours": 3, "hand_limit": 3, "skip_forced": True}),
    (FAIRY, {"players": 4, "rainbows": 8, "wands": 8, "unicorns": 8, **_MOST}),
    (FAIRY, {"rainbows": 0, "wands": 0, "unicorns": 0, "reward": "win", **_FEWEST}),
    (FAIRY_MINI, {"players": 4, "freeze_at": 6, "storms": 1, "unicorns": 8, "reward": "shaped"}),
]


each_id = pytest.mark.parametrize("env_id", [*IDS, TINY])
each_game = pytest.mark.parametrize("env_id", [FROSTY, LEADER, FAIRY, TINY])


def each_task(tasks=(*TASKS, (TINY, {}), (TINY, {"players": 3, "skip_forced": True}))):
    names = [",".join([env_id, *options]) for env_id, options in tasks]
    return pytest.mark.parametrize(("env_id", "options"), tasks, ids=names)


def dealt(env_id, seed=0, **options):
    env = gym.make(env_id, **options).unwrapped
    env.reset(seed=seed)
    return env


def at_position(env_id, position, seed=0, **options):
    """An env at a position, which raises on an illegal action."""
    env = gym.make(env_id, **{"on_illegal": "raise"} | options).unwrapped
    env.reset(seed=seed, options={"state": position})
    return env


def legal(env, among=None):
    actions = set(np.flatnonzero(env.action_masks()).tolist())
    return actions if among is None else actions & set(among)


def random_action(mask, rng):
    return int(rng.choice(np.flatnonzero(mask)))


def random_actions(masks, rng):
    draws = np.frombuffer(rng.bytes(2 * masks.size), np.uint16).reshape(masks.shape) | 1
    return (draws * (masks != 0)).argmax(axis=1)


def play_out(env, seed=0):
    """Play at random to the end. Returns what each step returned."""
    rng, steps = np.random.default_rng(seed), []
    while not (steps and steps[-1][2]):
        steps.append(env.step(random_action(env.unwrapped.action_masks(), rng)))
        assert len(steps) < 5000, "the game does not end"
    return steps


def positions(env, games=2, every=1):
    """Play at random, and pause with `env` at each position where a seat is to act."""
    rng = np.random.default_rng(0)
    for seed in range(games):
        observation, info = env.reset(seed=seed)
        step, terminated = seed, False
        while not terminated:
            if (step := step + 1) % every == 0:
                yield observation, info
            observation, _, terminated, _, info = env.step(random_action(info["action_mask"], rng))


def scrambled(position, viewer, rng):
    """The position with all that `viewer` cannot see rearranged, without the env's help."""
    position = copy.deepcopy(position)
    del position["random_state"]
    if position["game"] == "FairyGarden":
        rng.shuffle(position["deck"])
        rng.shuffle(position["storm"])
        return position
    first, second = position["decks"]
    piles = [first]
    if position["options"].get("hidden_hands"):
        piles += [hand for seat, hand in enumerate(position["hands"]) if seat != viewer]
    unseen = [card for pile in piles for card in pile]
    rng.shuffle(unseen)
    for pile in piles:
        pile[:] = [unseen.pop() for _ in pile]
    rng.shuffle(second)
    passes = 0 if position["options"].get("fixed_leader") else position["completed"]
    follows = "word" in position and viewer != passes % len(position["hands"])
    if follows and "heard" in position:
        heard = [int(rng.integers(position["options"]["words"])) + 1 for _ in position["heard"]]
        heard[viewer] = position["heard"][viewer]
        position |= {"heard": heard, "word": heard[passes % len(heard)]}
    seen = 0 if follows else 1
    later = position["tiles"][seen:] + position.get("spare_tiles", [])
    rng.shuffle(later)
    position["tiles"][seen:] = [later.pop() for _ in position["tiles"][seen:]]
    return position | {"spare_tiles": later}


def random_games(env_id, games, **options):
    """Whether each of so many random games was won, its score and its length."""
    envs, rng = gym.make_vec(env_id, num_envs=games, **options), np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    results, playing = np.zeros((3, games)), np.ones(games, bool)
    while playing.any():
        _, _, terminated, _, info = envs.step(random_actions(info["action_mask"], rng))
        results[:2, playing] = info["is_success"][playing], info["score"][playing]
        results[2] += playing
        playing &= ~terminated
    return results


def same(first, second):
    """Equal bit for bit, with the same types throughout."""
    return data_equivalence(first, second, exact=True)


def run_python(*arguments, cwd=None, **variables):
    """Run a new interpreter that can import from `tests/`, with some environment variables."""
    paths = [cwd, TESTS, os.environ.get("PYTHONPATH")]
    variables["PYTHONPATH"] = os.pathsep.join(str(path) for path in paths if path)
    command, environment = [sys.executable, *map(str, arguments)], os.environ | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done
