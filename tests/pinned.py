"""What the archives in `stored/` hold, and fixed questions to put to each thing in them.

The `stored/pin_*.py` put these questions to their releases, so they use documented names only.
"""

import copy
import csv
import functools
import hashlib
import json
import tarfile
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np

import coop_agents
import coop_envs

STEPS = 40
SOLVABLE = {"fairies": 3, "unicorns": 0, "wands": 0, "winters": 2}  # in few positions


def archive_of(release):
    return Path(__file__).parent / "stored" / f"{release}.tar.xz"


@functools.cache
def stored_answers(release="addcb3e"):
    with tarfile.open(archive_of(release)) as archive:
        return json.load(archive.extractfile(archive.next()))  # `answers.json` comes first


def unpack(folder, release="addcb3e"):
    with tarfile.open(archive_of(release)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def leaves(data, place=()):
    """Each value in some JSON, with the keys and indices that lead to it."""
    if not isinstance(data, dict | list):
        yield place, data
        return
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield from leaves(value, (*place, key))


def keys_in(data):
    """Each path of keys, and each beginning of one, whatever the lists' lengths."""
    paths = [[key for key in place if isinstance(key, str)] for place, _ in leaves(data)]
    return {tuple(path[:end]) for path in paths for end in range(len(path) + 1)}


def rows_of(path, *columns):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return [[row[name] for name in columns] for row in csv.DictReader(file)]


def highest(observations, action_masks):
    return (np.asarray(action_masks) * np.arange(np.shape(action_masks)[-1])).argmax(-1)


def by_chance(observations, action_masks, context):
    """A user's policy whose choice depends on its context."""
    draws = context.seed % 1000 + (context.seat + context.first).astype(np.uint64)
    legal = [np.flatnonzero(mask) for mask in action_masks]
    return np.array([own[int(draw) % len(own)] for own, draw in zip(legal, draws, strict=True)])


def last_listed(prompt):
    """A stand-in for a language model."""
    listed = prompt.partition("# Your legal actions\n")[2].partition("\n\n")[0]
    return f"Action: {listed.splitlines()[-1].partition(': ')[2]}"


def learn(job):
    """A user's learner, which stops halfway if a file named `stop` is in the current folder."""
    envs = job.make_vec(2)
    shape = (envs.single_action_space.n, *envs.single_observation_space.shape)
    if Path("stop").exists():
        weight = np.random.default_rng(job.seed).normal(size=shape).astype(np.float32)
        job.report(200, job.network({"0.weight": weight, "0.bias": weight[:, 0]}))
        raise KeyboardInterrupt
    job.report(300, highest)
    return highest


def digest(values):
    total = hashlib.sha256()
    for value in values:
        total.update(np.asarray(value, float).tobytes())
    return total.hexdigest()[:16]


def _some_legal(masks, step):
    """Varied legal actions, from no generator that a library could change."""
    masks = np.asarray(masks, bool)
    ranks = (np.arange(masks.shape[-1]) * 37 + step * 101) % 131 + 1
    return (masks * ranks).argmax(-1)


def play_env(env, steps=STEPS):
    for step in range(steps):
        masks = env.get_wrapper_attr("action_masks")()
        observation, reward, terminated, truncated, info = env.step(int(_some_legal(masks, step)))
        yield from (observation, reward, terminated, truncated, info["seat"], info["score"])
        if terminated or truncated:
            yield env.reset()[0]


def play_imagining(env, steps=12):
    """All that a state holds: its position, each seat's view and what `resample` makes of it."""
    game = env.unwrapped
    for step in range(steps):
        imagined = copy.deepcopy(game)
        imagined.resample(seed=step)
        for one in (game, imagined):
            yield list(json.dumps(one.get_state()).encode())
            yield from (one.observe(seat) for seat in range(len(one.get_state()["hands"])))
        if game.step(int(_some_legal(game.action_masks(), step)))[2]:
            game.reset()


def play_unstarted(env, steps=STEPS):
    yield env.reset(seed=5)[0]
    yield from play_env(env, steps)


def play_vector(envs, steps=STEPS):
    for step in range(steps):
        masks = np.array(envs.unwrapped.call("action_masks"))
        *outcome, info = envs.step(_some_legal(masks, step))
        yield from (*outcome, info["seat"], info["score"])
    yield envs.reset()[0]


def play_labelled(envs, steps=STEPS):
    yield from (envs.get_attr("level"), envs.get_attr("np_random_seed"), envs.threads)
    yield from play_vector(envs, steps)


def play_aec(env, steps=STEPS):
    for step in range(steps):
        if not env.agents:
            env.reset()
        seen, reward, terminated, truncated, _ = env.last()
        yield from (seen["observation"], reward, terminated, truncated)
        env.step(None if terminated or truncated else _some_legal(seen["action_mask"], step))


def play_parallel(env, steps=STEPS):
    for step in range(steps):
        if not env.agents:
            env.reset()
        actions = {a: _some_legal(env.observe(a)["action_mask"], step) for a in env.agents}
        _, rewards, terminated, truncated, _ = env.step(actions)
        yield from (env.state(), *rewards.values(), *terminated.values(), *truncated.values())


def play_text(env, steps=STEPS):
    """Two of three replies are invalid, so that the count of retries matters."""
    for step in range(steps):
        prompt, reward, terminated, truncated, info = env.step("?" if step % 3 < 2 else "0")
        told = prompt.partition("# The table")[2].partition("# Your legal actions")[0]
        yield from (list(told.encode()), reward, info["invalid_replies"], info["action_mask"])
        if terminated or truncated:
            env.reset()


def play_sb3(env, steps=STEPS):
    for step in range(steps):
        actions = _some_legal(np.stack(env.env_method("action_masks")), step)
        observations, rewards, dones, infos = env.step(actions)
        ended = [[i["episode"]["r"], i["episode"]["l"]] for i in infos if "episode" in i]
        yield from (observations, rewards, dones, ended)
    yield from env.env_method("get_episode_rewards")


def play_functional(pair, steps=STEPS):
    rules, states = pair
    for step in range(steps):
        states, rewards = rules.step(states, _some_legal(rules.action_masks(states), step))
        yield from (rules.observe(states), rewards)


def play_rows_imagining(pair, steps=12):
    """As `play_imagining`."""
    rules, states = pair
    for step in range(steps):
        for rows in (states, rules.resample(states, step + np.arange(len(states)))):
            yield list(json.dumps(rules.to_positions(rows)).encode())
            yield from (rules.observe(rows, seat) for seat in range(rules.num_players))
        states, _ = rules.step(states, _some_legal(rules.action_masks(states), step))


def play_jax(pair, steps=STEPS):
    env, state = pair
    for step in range(steps):
        state = env.step(state, int(_some_legal(state.legal_action_mask, step)))
        yield from (state.observation, state.rewards, state.terminated)


def play_torchrl(pair, steps=STEPS):
    import torch

    env, data = pair
    for step in range(steps):
        data["player", "action"] = torch.tensor(_some_legal(data["player", "action_mask"], step))
        played, data = env.step_and_maybe_reset(data)
        yield from (data["state"], played["next", "player", "reward"])


def play_policy(pair, steps=12):
    """Without a context, so that its own chance must go on from where it was."""
    policy, (env_id, options) = pair
    envs = gym.make_vec(env_id, 3, **options)
    observations, _ = envs.reset(seed=7)
    for _ in range(steps):
        yield (actions := policy(observations, envs.action_masks()))
        observations = envs.step(actions)[0]
    yield from (list(policy.name.encode()), sorted(getattr(policy, "counts", {}).values()))
    yield coop_agents.evaluate(env_id, policy, 2, **options).rows["steps"]


def play_remembering(pair, steps=STEPS):
    """A policy with a memory, in the middle of the games of a loop of the user's own."""
    policy, envs, loop = pair
    games = np.arange(envs.num_envs)
    for step in range(steps):
        seats, seeds = loop["seats"], games.astype(np.uint64) + np.uint64(step)
        context = coop_envs.Context(games, seats, ~loop["acted"][games, seats], seeds)
        yield (actions := policy(loop["observations"], envs.action_masks(), context))
        loop["acted"][games, seats] = True
        loop["observations"], *_, info = envs.step(actions)
        loop["seats"] = info["seat"]


def play_nest(nest, steps=STEPS):
    """Things inside a user's containers, of which some are the same object."""
    seat, partner = nest["envs"][0], nest["partner"]
    yield from (seat.partners[0] is partner, seat.unwrapped is nest["inner"](), nest["step"])
    yield nest["self"] is nest
    yield from play_env(seat, steps)
    yield from play_env(nest["make"]().fn(), steps)


def ask_solution(solution):
    observation, _ = gym.make("FairyGardenMini-v0", **SOLVABLE).reset(seed=1)
    yield from (round(solution.value, 9), solution.action_values(observation).round(9))


def ask_result(result):
    yield from (result.wins, result.games, result.mean_score, result.rows["steps"])
    yield from (result.trajectories["actions"], result.final_observations)
    yield from (list(f"{result.team} {result.id} {result.split}".encode()), result.seed)
    yield np.round(result.summary()["ci95"], 9)


def ask_replay(replay):
    for env, action in replay.steps():
        yield from (env.state(), -1 if action is None else action)


def ask_run(run):
    """From the folder that the archive was unpacked in."""
    yield from (run.finished, run.win_rate, run.ci95, [row.steps for row in run.curve()])
    yield coop_agents.evaluate(run.about["id"], run, 20).rows["steps"]


def answer(question, thing):
    with warnings.catch_warnings(action="ignore"):
        return digest(globals()[question](thing))


def games_of(env_id, team):
    with warnings.catch_warnings(action="ignore"):
        return digest([coop_agents.evaluate(env_id, team, 20, record=True).trajectories["actions"]])
