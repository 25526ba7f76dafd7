"""How `addcb3e.tar.xz` was written. Never write it again: migrate instead.

It ran with commit addcb3e installed, as `PYTHONPATH=tests python pin_addcb3e.py EMPTY_FOLDER`.
`answers.json` in the archive has what that release answered from each file.
"""

import contextlib
import functools
import io
import json
import os
import pickle
import shlex
import shutil
import sys
import tarfile
import warnings
from pathlib import Path

import cloudpickle
import gymnasium as gym
import jax
import numpy as np
import pinned
from gymnasium.wrappers import RecordEpisodeStatistics
from pettingzoo.utils import OrderEnforcingWrapper
from sb3_contrib import MaskablePPO

import coop_agents
import coop_envs
from coop_agents import load
from coop_agents.cli import main
from coop_envs import SeatEnv, SeatVectorEnv
from coop_envs.replay import Replay

FROSTY, HIDDEN = "FrostyParade-v0", "FrostyParadeHidden-v0"
LEADER, SILENT = "FrostyParadeLeader-v0", "FrostyParadeSilent-v0"
FAIRY, MINI = "FairyGarden-v0", "FairyGardenMini-v0"
ROLLOUT = {"n_envs": 20, "n_steps": 10, "batch_size": 100}
LAYERS = ROLLOUT | {"actor_layers": [8], "critic_layers": [4]}
MEMORY = LAYERS | {"memory_size": 4}
RUNS = {
    "ppo": (MINI, "ppo", LAYERS | {"shared_layers": [8]}, {}),
    "ppo-adam": (MINI, "ppo", LAYERS | {"optimizer": "adam"}, {}),
    "mappo": (LEADER, "mappo", LAYERS, {}),
    "rmappo": (LEADER, "rmappo", MEMORY | {"recalls_action": True}, {}),
    "dqn": (MINI, "dqn", ROLLOUT | {"layers": [8], "buffer_size": 400}, {}),
    "td": (MINI, "td", ROLLOUT | {"layers": [8]}, {}),
    "partners": (LEADER, "rmappo", MEMORY, {"partners": ["runs/rmappo", "practice@n=0"]}),
}
STUDY = """
out = "results"
tasks = ["FrostyParadeLeader-v0"]
baselines = ["scripted", "pretrained"]
evaluation.games = 50

[settings.self]
seeds = 3
crossplay = true
steps = 400
n_envs = 20
n_steps = 10
batch_size = 100
actor_layers = [8]
critic_layers = [4]
"""
COMMANDS = [
    "list",
    f"eval {MINI} scripted pretrained --games 20",
    f"crossplay {LEADER} scripted runs/mappo --games 10",
    f"strangers {LEADER} scripted blind --games 4",
    "exam FairyGardenMini-v0 scripted random --positions 20",
    f"lexicon {LEADER} scripted --games 20",
    f"solve {MINI} scripted --set fairies=3 unicorns=1",
    "report runs/mappo --out report",
]
NEST = """
def nest(seat, other):
    inner, wrapped = seat.unwrapped, CloudpickleWrapper(lambda: other)
    things = {"envs": (seat,), "partner": seat.partners[0], "step": 17}
    things |= {"inner": lambda: inner, "make": lambda: wrapped}
    things["self"] = things
    return things
"""
answers = {"pickles": {}, "runs": {}, "models": {}, "specs": {}, "rows": {}, "commands": {}}


def coop(line):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main(shlex.split(f"{line} --json"))
    return json.loads(out.getvalue())


def pin(name, question, thing, dumps=pickle.dumps):
    data = dumps(thing)
    Path(f"pickles/{name}.pickle").write_bytes(data)
    answer = pinned.answer(question, pickle.loads(data))
    assert answer == pinned.answer(question, thing), name
    answers["pickles"][name] = [question, answer]


def pin_playing(name, question, thing, steps=7, **how):
    """In the middle of its games."""
    list(getattr(pinned, question)(thing, steps))
    pin(name, question, thing, **how)


def begun(env):
    env.reset(seed=3)
    return env


def without_path(function):
    """A function that is pickled by value names its source file."""
    function.__code__ = function.__code__.replace(co_filename="learner.py")
    function.__globals__["__file__"] = "learner.py"


def pin_runs():
    for name, (env_id, algo, hyperparameters, more) in RUNS.items():

        def save_and_stop(variables, _, name=name):
            if (model := variables["self"]).num_timesteps < 500:
                return True
            if name in ("ppo", "ppo-adam"):  # only this learner's model has `predict`
                without_path(model.learning_rate)
                model.save(f"models/{name}.zip")
            return False

        stopped = f"stopped/{name}"
        given = {"algo": algo, "hyperparameters": hyperparameters, **more}
        coop_agents.train(env_id, 800, out=stopped, callback=save_and_stop, **given)
        run = coop_agents.train(out=shutil.copytree(stopped, f"runs/{name}"), resume=True)
        note_run(name, env_id, run)
    Path("stop").touch()
    with contextlib.suppress(KeyboardInterrupt):
        coop_agents.train(MINI, 400, out="stopped/users", algo="pinned:learn")
    Path("stop").unlink()
    folder = shutil.copytree("stopped/users", "runs/users")
    note_run("users", MINI, coop_agents.train(out=folder, algo="pinned:learn", resume=True))
    for model in sorted(Path("models").iterdir()):
        answers["models"][model.name] = [MINI, pinned.games_of(MINI, MaskablePPO.load(model))]


def note_run(name, env_id, run):
    specs = [f"stopped/{name}"] + ([f"runs/{name}"] if run.has_weights else [])
    answers["runs"][name] = {
        "id": env_id,
        "games": {spec: pinned.games_of(env_id, spec) for spec in specs},
        "stopped_curve": type(run)(f"stopped/{name}").curve(),
        "curve": run.curve(),
    }
    if name == "ppo":
        pin("run", "ask_run", run)


def pin_envs():
    for env_id in (FROSTY, "FrostyParadeExpert-v0", HIDDEN, LEADER, SILENT, FAIRY):
        pin_playing(f"env-{env_id}", "play_env", begun(gym.make(env_id, reward="shaped")))
    pin("env-unstarted", "play_unstarted", gym.make(FAIRY, players=3))
    options = {"max_episode_steps": 9, "observation_dtype": "int8", "skip_forced": True}
    env = begun(RecordEpisodeStatistics(gym.make(HIDDEN, render_mode="ansi", **options)))
    pin_playing("env-wrapped", "play_env", env, dumps=lambda env: pickle.dumps(env, 2))
    pin_playing("env-shuffled", "play_env", begun(gym.make(LEADER, shuffle_words=True).unwrapped))
    for mode in ("NextStep", "SameStep"):
        envs = begun(gym.make_vec(MINI, 3, autoreset_mode=mode, threads=2, copy=False))
        envs.set_attr("level", [1, 2, 3])
        pin_playing(f"vector-{mode}", "play_labelled", envs)
        envs = begun(gym.make_vec(FAIRY, 3, autoreset_mode=mode, max_episode_steps=6))
        pin_playing(f"vector-limited-{mode}", "play_vector", envs, 5)
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(LEADER, 3))
    pin_playing("vector-wrapped", "play_vector", begun(envs))
    envs = gym.vector.SyncVectorEnv([functools.partial(gym.make, MINI)] * 2)
    pin_playing("vector-sync", "play_vector", begun(envs), dumps=cloudpickle.dumps)
    env = OrderEnforcingWrapper(coop_envs.aec_env(LEADER, players=3, max_episode_steps=15))
    pin_playing("aec", "play_aec", begun(env))
    pin_playing("parallel", "play_parallel", begun(coop_envs.parallel_env(MINI)))
    pin_playing("text", "play_text", begun(coop_envs.text_env(LEADER, max_episode_steps=12)))
    env = coop_agents.sb3_vec_env(MINI, 3, seed=1)
    env.reset()
    pin_playing("sb3", "play_sb3", env, 30)
    env = coop_agents.sb3_vec_env(FAIRY, 64, seed=1, max_episode_steps=9)
    env.reset()
    pin_playing("sb3-limited", "play_sb3", env)
    env = coop_envs.jax_env(FAIRY, autoreset=True)
    pin("jax", "play_jax", (env, env.step(env.init(jax.random.key(1)), 0)))
    env = coop_envs.torchrl_env(MINI, 3, seed=1)
    pin("torchrl", "play_torchrl", (env, env.reset()))


def pin_seats():
    env = gym.make(FAIRY, players=3, max_episode_steps=20)
    seat = SeatEnv(env, 1, [load("random", env), pinned.by_chance])
    pin_playing("seat", "play_env", begun(seat))
    pin("seat-unstarted", "play_unstarted", SeatEnv(gym.make(MINI), 1, [pinned.highest]))
    env = gym.make(LEADER)
    seat = SeatEnv(env, 0, [load("runs/rmappo", env)])
    pin_playing("seat-recurrent", "play_env", begun(seat), 3)
    env = gym.make(SILENT)
    pin_playing("seat-pretrained", "play_env", begun(SeatEnv(env, 1, [load("pretrained", env)])), 3)
    for mode in ("NextStep", "SameStep"):
        envs = gym.make_vec(LEADER, 4, autoreset_mode=mode, max_episode_steps=25)
        pool = [load("runs/rmappo@sample=true", envs), load("practice@n=0", envs), pinned.by_chance]
        pin_playing(f"seats-{mode}", "play_vector", begun(SeatVectorEnv(envs, pool)), 3)
    scope = {"CloudpickleWrapper": gym.vector.utils.CloudpickleWrapper}
    exec(compile(NEST, "script.py", "exec"), scope)  # so that the pickle names no real file
    seat = begun(SeatEnv(gym.make(MINI), 0, [load("blind", MINI)]))
    pin("nest", "play_nest", scope["nest"](seat, begun(gym.make(FAIRY))), cloudpickle.dumps)


def pin_policies():
    cases = {
        FAIRY: ["random", "blind", "scripted", "planner@budget=20", "pretrained@sample=true"],
        MINI: ["lookahead@margin=0.1", "lookahead@run=runs/td", "runs/td", "runs/dqn", "runs/ppo"],
        LEADER: ["scripted", "practice@n=0", "stranger@n=0", "stranger@n=11", "runs/mappo"],
        "FrostyParadeExpert-v0": ["pretrained"],
    }
    tasks = [(spec, env_id, {}) for env_id, specs in cases.items() for spec in specs]
    for number, (spec, env_id, options) in enumerate([*tasks, ("optimal", MINI, pinned.SOLVABLE)]):
        policy = load(spec, gym.make(env_id, **options), seed=number)
        name = f"policy-{env_id}-{spec}".replace("/", "-")
        pin_playing(name, "play_policy", (policy, (env_id, options)), 2)
    policy = coop_agents.from_text(pinned.last_listed, MINI, concurrency=2, retries=1)
    pin_playing("policy-text", "play_policy", (policy, (MINI, {})), 2)
    for spec in ("adaptive", "runs/rmappo"):
        envs = gym.make_vec(LEADER, 3, autoreset_mode="Disabled")
        observations, info = envs.reset(seed=2)
        loop = {
            "observations": observations,
            "seats": info["seat"],
            "acted": np.zeros((3, 2), bool),
        }
        thing = (load(spec, envs), envs, loop)
        pin_playing(f"memory-{Path(spec).name}", "play_remembering", thing)


def pin_data():
    for env_id, options in ((HIDDEN, {"players": 3}), (LEADER, {}), (FAIRY, {"reward": "shaped"})):
        rules = coop_envs.functional(env_id, **options)
        states = rules.reset([0, 1, 2**40])
        for _ in range(4):
            states, _ = rules.step(states, pinned.highest(None, rules.action_masks(states)))
        pin(f"functional-{env_id}", "play_functional", (rules, states))
        np.save(f"rows/{env_id}.npy", states)
        answers["rows"][env_id] = [options, pinned.answer("play_functional", (rules, states))]
        env = gym.make(env_id, max_episode_steps=30, **options)
        Path(f"specs/{env_id}.json").write_text(env.spec.to_json())
        answers["specs"][env_id] = pinned.answer("play_unstarted", env)
    pin("solution", "ask_solution", coop_agents.solve(MINI, **pinned.SOLVABLE))
    result = coop_agents.evaluate(FAIRY, "pretrained", 3, record=True)
    pin("result", "ask_result", result)
    actions = result.trajectories["actions"][result.trajectories["game"] == 0].tolist()
    replay = Replay(FAIRY, {}, actions, int(result.rows["seed"][0]))
    replay.save("replay.json")
    pin("replay", "ask_replay", replay)


def pin_study_and_commands():
    Path("study/study.toml").write_text(STUDY)
    coop("sweep study/study.toml --workers 1")
    answers["report"] = coop("report study/results --out report")
    for line in COMMANDS:
        shutil.rmtree("report", ignore_errors=True)
        answers["commands"][line] = coop(line)
    shutil.rmtree("report")


def without_owner(entry):
    is_kept = not entry.name.endswith((".png", "tensorboard", ".lock", ".work", "traceback.txt"))
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False) if is_kept else None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.chdir(sys.argv[1])
    for folder in ("pickles", "models", "rows", "specs", "study"):
        Path(folder).mkdir()
    for part in (pin_runs, pin_envs, pin_seats, pin_policies, pin_data, pin_study_and_commands):
        part()
    Path("answers.json").write_text(json.dumps(answers, indent=1))
    with tarfile.open(pinned.archive_of("addcb3e"), "w:xz") as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=without_owner)
