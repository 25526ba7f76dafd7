"""How `75134c3.tar.xz` was written. Never write it again: migrate instead.

It ran with commit 75134c3, JAX and TorchRL installed, as
`PYTHONPATH=tests python pin_75134c3.py EMPTY_FOLDER`. `answers.json` in the archive has what that
release answered from each file.
"""

import contextlib
import json
import os
import shutil
import sys
import tarfile
import warnings
from pathlib import Path

import gymnasium as gym
import jax
import numpy as np
import pin_addcb3e as earlier
import pinned
from pin_addcb3e import (
    FAIRY,
    HIDDEN,
    LAYERS,
    LEADER,
    MEMORY,
    MINI,
    SILENT,
    answers,
    begun,
    coop,
    pin,
    pin_playing,
)
from visitors import EXPERIMENT, Visitor

import coop_agents
import coop_envs
from coop_agents import load
from coop_agents.store.run import Run
from coop_agents.table.experiment.setup import running
from coop_envs import SeatEnv, SeatVectorEnv
from coop_envs.replay import Replay

LEARNER = '''\
"""A user's learners. Each stops halfway if a file named `stop` is in the current folder."""

from pathlib import Path

import torch
from torch import nn


class Remembers(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.gru, self.head = nn.GRUCell(inputs, 4), nn.Linear(4, actions)

    def forward(self, observations, memories):
        memories = self.gru(observations, memories)
        return self.head(memories), memories


def sizes(job):
    torch.manual_seed(job.seed)
    envs = job.make_vec(2)
    return envs.single_observation_space.shape[0], int(envs.single_action_space.n)


def halfway(job, policy):
    job.report(job.steps // 2, policy)
    if Path("stop").exists():
        raise KeyboardInterrupt


def recurrent(job):
    policy = job.network(Remembers(*sizes(job)), memory=4)
    halfway(job, policy)
    return policy


def two_members(job):
    inputs, actions = sizes(job)
    modules = [nn.Sequential(nn.LayerNorm(inputs), nn.Linear(inputs, actions)) for _ in range(2)]
    policies = [job.network(module) for module in modules]
    halfway(job, policies)
    return policies


def without_weights(job):
    def lowest(observations, action_masks):
        return action_masks.argmax(1)

    halfway(job, job.network(nn.Linear(*sizes(job))) if Path("stop").exists() else lowest)
    return lowest
'''
PRACTICE = {"partners": ["practice@n=0@words=shuffled", "scripted"], "match": 2}
RUNS = {name: earlier.RUNS[name] for name in ("ppo", "mappo", "rmappo", "dqn", "td")} | {
    "members": (MINI, "ppo", LAYERS | {"members": 3}, {}),
    "matches": (LEADER, "rmappo", MEMORY, PRACTICE),
    "members-in-matches": (LEADER, "rmappo", MEMORY | {"members": 2}, PRACTICE),
    "noise": (LEADER, "mappo", LAYERS, {"word_noise": 0.5, "players": 3}),
    "hidden": (HIDDEN, "mappo", LAYERS, {}),
    "wordless": (SILENT, "mappo", LAYERS, {"word_noise": 0.5, "partners": PRACTICE["partners"]}),
    "onnx": (LEADER, "stored_learner:recurrent", None, PRACTICE),
    "onnx-members": (MINI, "stored_learner:two_members", None, {}),
    "users": (MINI, "stored_learner:without_weights", None, {}),
}
SMALL = """steps = 400
n_envs = 20
n_steps = 10
batch_size = 100
actor_layers = [8]
critic_layers = [4]
"""
STUDY = f"""
out = "results"
tasks = ["FrostyParadeSilent-v0"]
seeds = 2
baselines = ["random", {{ agent = "scripted", strangers = true, match = 2 }}]
evaluation.games = 10

[settings.members]
seeds = 1
members = 3
crossplay = true
strangers = true
{SMALL}
[settings.matches]
algo = "rmappo"
memory_size = 4
partners = ["scripted", {{ setting = "members", seeds = [0] }}]
match = 2
crossplay = true
strangers = true
{SMALL}
[settings.onnx]
algo = "stored_learner:recurrent"
steps = 400
crossplay = true
strangers = true

[settings.users]
algo = "stored_learner:without_weights"
steps = 400
strangers = true
"""
# By the name of the folder that `--out` wrote, where the command takes one.
COMMANDS = {
    "eval": f"eval {MINI} scripted pretrained runs/members@member=1,random --games 20 --replay 0",
    "eval-leader": f"eval {LEADER} scripted runs/onnx runs/matches --games 10 --set word_noise=0.5",
    "crossplay": f"crossplay {LEADER} scripted runs/mappo runs/onnx --games 10",
    "strangers": f"strangers {LEADER} scripted blind runs/matches --games 4 --match 2",
    "strangers-practice": f"strangers {SILENT} scripted random --games 4 --practice",
    "strangers-given": f"strangers {LEADER} scripted runs/matches --games 4 --match 2 "
    "--partners scripted practice@n=1 runs/mappo",
    "lexicon": f"lexicon {LEADER} scripted --games 20",
    "exam": f"exam {MINI} scripted random runs/members --positions 20",
    "report": "report runs/members runs/onnx-members runs/users runs/ppo",
}
ROWS = {
    "noise": (LEADER, {"word_noise": 0.7, "players": 3, "shuffle_words": True}),
    "leader": (LEADER, {}),
    "wordless": (SILENT, {"word_noise": 0.5}),
    "hidden": (HIDDEN, {"players": 4}),
    "open": ("FrostyParade-v0", {}),
    "fairy": (FAIRY, {"players": 3}),
}


def pin_runs():
    Path("stored_learner.py").write_text(LEARNER)
    for name, (env_id, algo, hyperparameters, more) in RUNS.items():
        own = {"algo": algo} if ":" in algo else {}
        stop = {} if own else {"callback": lambda known, _: known["self"].num_timesteps < 500}
        given = {"algo": algo, "hyperparameters": hyperparameters, **more, **stop}
        Path("stop").touch()
        with contextlib.suppress(KeyboardInterrupt):
            coop_agents.train(env_id, 800, out=f"stopped/{name}", **given)
        Path("stop").unlink()
        folder = shutil.copytree(f"stopped/{name}", f"runs/{name}")
        run = coop_agents.train(out=folder, resume=True, **own)
        earlier.note_run(name, env_id, run)
        noted = answers["runs"][name]
        noted |= {"resume": own, "win_rate": run.win_rate, "result": run.result()}
        if "members" in name:
            specs = [f"{place}/{name}@member=1" for place in ("stopped", "runs")]
            noted["games"] |= {spec: pinned.games_of(env_id, spec) for spec in specs}
    pin("run-members", "ask_run", Run("runs/members"))


def mixed_rows(rules):
    """Games that have taken from 0 to 31 steps."""
    states = rules.reset(range(32))
    for step in range(1, 32):
        actions = pinned._some_legal(rules.action_masks(states), step)
        states[step:] = rules.step(states, actions)[0][step:]
    return states


def pin_states():
    answers["imagining"] = {}
    for name, (env_id, options) in ROWS.items():
        rules = coop_envs.functional(env_id, **options)
        states = mixed_rows(rules)
        np.save(f"rows/{name}.npy", states)
        answer = pinned.answer("play_rows_imagining", (rules, states))
        answers["imagining"][name] = [env_id, options, answer]
        Path(f"rows/{name}.json").write_text(json.dumps(rules.to_positions(states)))
        pin(f"rows-{name}", "play_rows_imagining", (rules, states))
        env = begun(gym.make(env_id, **options))
        list(pinned.play_env(env, 12))
        pin(f"imagining-{name}", "play_imagining", env)
        pin_playing(f"batch-{name}", "play_vector", begun(gym.make_vec(env_id, 8, **options)), 12)
    noise = ROWS["noise"][1]
    pin_playing("aec-noise", "play_aec", begun(coop_envs.aec_env(LEADER, **noise)))
    pin_playing("text-noise", "play_text", begun(coop_envs.text_env(LEADER, **noise)), 21)
    env = coop_envs.jax_env(LEADER, autoreset=True, **noise)
    state = env.init(jax.random.key(1))
    for step in range(7):
        state = env.step(state, int(pinned._some_legal(state.legal_action_mask, step)))
    pin("jax-noise", "play_jax", (env, state))
    env = coop_envs.torchrl_env(LEADER, 3, seed=1, **noise)
    pin("torchrl-noise", "play_torchrl", (env, env.reset()))
    result = coop_agents.evaluate(SILENT, "scripted", 2, record=True, word_noise=0.5)
    pin("result-wordless", "ask_result", result)
    actions = result.trajectories["actions"][result.trajectories["game"] == 0].tolist()
    replay = Replay(SILENT, {"word_noise": 0.5}, actions, int(result.rows["seed"][0]))
    replay.save("replay-wordless.json")
    pin("replay-wordless", "ask_replay", replay)


def pin_partners():
    env = gym.make(LEADER, word_noise=0.3)
    pin_playing("seat-adaptive", "play_env", begun(SeatEnv(env, 0, [load("adaptive", env)])), 9)
    envs = gym.make_vec(LEADER, 4)
    specs = ["adaptive", "practice@n=1@words=shuffled", "runs/matches", "runs/onnx"]
    seats = SeatVectorEnv(envs, [load(spec, envs) for spec in specs], match=3, weights=[3, 1, 1, 1])
    pin_playing("seats-in-matches", "play_vector", begun(seats), 45)
    cases = [
        (MINI, "runs/members@member=2"),
        (MINI, "runs/onnx-members@member=1"),
        (LEADER, "planner@budget=20"),
        (HIDDEN, "planner@budget=20"),
        (HIDDEN, "scripted"),
    ]
    for number, (env_id, spec) in enumerate(cases):
        name = f"policy-{env_id}-{spec}".replace("/", "-")
        pin_playing(name, "play_policy", (load(spec, env_id, seed=number), (env_id, {})), 2)
    for name, spec in (("onnx", "runs/onnx"), ("shuffled", "scripted@words=shuffled")):
        envs = gym.make_vec(LEADER, 3, autoreset_mode="Disabled")
        observations, info = envs.reset(seed=2)
        acted = np.zeros((3, 2), bool)
        loop = {"observations": observations, "seats": info["seat"], "acted": acted}
        pin_playing(f"memory-{name}", "play_remembering", (load(spec, envs), envs, loop))


def pin_study():
    Path("study/study.toml").write_text(STUDY)
    shutil.copy("stored_learner.py", "study")
    answers["sweep"] = coop("sweep study/study.toml --workers 1")
    answers["report"] = coop("report study/results")


def pin_commands():
    for name, line in COMMANDS.items():
        out = "" if name == "exam" else f" --out out/{name}"
        answers["commands"][name] = [line, coop(line + out)]


def pin_experiment():
    """Three finish, and one stops in a match with `adaptive`. A copy shows how that one goes on."""
    text = EXPERIMENT.replace('"random"]', '"adaptive"]\nidle_minutes = 1000000')
    text = text.replace("{kids = 4, copies = 1, wilds = 1, goal = 2}", "{goal = 2}")
    Path("experiment/experiment.toml").write_text(text)
    with running(Path("experiment/experiment.toml"), Path("experiment/data")) as site:
        for number in range(3):
            visitor = Visitor(site, PROLIFIC_PID=f"simulated{number}")
            visitor.answers |= {"liked": str(number + 2), "why": f"=1+{number}, é"}
            visitor.go_on()
        visitor = Visitor(site, PROLIFIC_PID="simulated3")  # who meets `adaptive` first
        visitor.go_on(lambda screen: "Partner A" in screen.get("caption", ""))
        visitor.go_on(lambda screen: not screen.get("choices"))
        for _ in range(4):
            visitor.step()
    noted = {"token": visitor.token, "caption": visitor.screen["caption"]}
    noted["report"] = coop("report experiment/data")
    shutil.copytree("experiment", "later")
    with running(Path("later/experiment.toml"), Path("later/data")) as site:
        returning = Visitor(site, PROLIFIC_PID="nobody")
        returning.link, returning.token = visitor.link, visitor.token
        returning.visit(site)
        returning.chance.seed(0)
        returning.go_on()
    noted["later_report"] = coop("report later/data")
    noted["later_steps"] = pinned.rows_of("later/data/report/decisions.csv", "by", "action")
    answers["experiment"] = noted
    shutil.rmtree("later")


def without_caches(entry):
    return None if entry.name.endswith("__pycache__") else earlier.without_owner(entry)


PARTS = (
    *(pin_runs, earlier.pin_envs, earlier.pin_seats, earlier.pin_policies, earlier.pin_data),
    *(pin_states, pin_partners, pin_study, pin_commands, pin_experiment),
)

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.chdir(sys.argv[1])
    for folder in ("pickles", "rows", "specs", "study", "experiment"):
        Path(folder).mkdir()
    for part in PARTS:
        part()
    Path("answers.json").write_text(json.dumps(answers, indent=1))
    with tarfile.open(pinned.archive_of("75134c3"), "w:xz", preset=8) as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=without_caches)
