"""From a spec, such as `planner@budget=200` or a run folder, to a policy."""

import functools
import hashlib
import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from coop_envs.apis.policy import Policy, for_task, name_of, part
from coop_envs.core.game import import_game
from coop_envs.core.task import Task, make_task, task_of
from coop_envs.guards.checks import Refusal, WrongType, at, one_of, shown, unknown
from coop_envs.registration import GAME_MODULES

from .console.values import folded, own_value
from .policies import shipped
from .policies.agent import Agent
from .policies.learned import transfer
from .policies.network import load_onnx, load_run
from .policies.onnx_files import files_of_onnx
from .policies.registry import AGENTS
from .policies.sources import source_digest
from .policies.spec import NAME, ONNX_SUFFIX, SB3_PREFIX, Kind, Spec, is_folder, split_spec
from .policies.user_code import imported, is_import_path, users_code
from .policies.wrappers import labelled, origin_in
from .rooms import declared
from .sb3 import models as sb3_models
from .store.run import ABOUT, Run
from .store.study_folder import digest

SETTINGS = {
    Kind.RUN: ("step", "sample", "member"),
    Kind.SB3: ("normalize", "skip_forced"),
    Kind.ONNX: ("sample", "match"),
}
_PATH_SETTINGS = ("run", "normalize")  # they name a folder or a file, and so keep their case


def load(spec: Any, env: Any, seed: int = 0) -> Policy:
    """The policy that `spec` names.

    Args:
        spec: A built-in agent, a run folder, `package.module:policy` or `sb3:model.zip`, with any
            settings after `@`. A Stable-Baselines3 model becomes a greedy policy. A policy is
            returned as it is, unless it was made for other options.
        env: Any of this package's environments, or an id.
        seed: For the agent's own chance, when it is called without a context.
    """
    task, bare = task_of(env), getattr(env, "unwrapped", env)
    env_id = getattr(getattr(bare, "spec", None), "id", None)
    if task.id is None and env_id in GAME_MODULES:  # Gymnasium tells an env its id only later
        task = Task(task.game, task.options, env_id)
    is_env = not isinstance(env, str | Task)
    return policy_for(spec, task, seed, getattr(bare, "threads", 1), env if is_env else None)


def resolve(
    given: str | os.PathLike[str],
    task: Task,
    home: Path = Path(),
    versions: Mapping[str, int] | None = None,
) -> Spec:
    """Parse and check a spec. Paths start at `home`; `versions` is as `newest_versions` gave it."""
    text = os.fspath(given)
    name, settings = split_spec(text, home)
    if not isinstance(given, str) and name.casefold() in AGENTS:  # a path is never an agent's name
        name, text = f"./{name}", f"./{text}"
    kind, paths = _kind_of(name, home), {}
    settings, wrapping = _without_wrappers(settings, task)
    wrappers = declared(task.game, "WRAPPERS", {})
    for pair in wrapping.items():
        wrappers[pair].check(task)
    if kind is Kind.IMPORT:
        return Spec(kind, name, settings | wrapping, text)
    name = name.casefold() if kind is Kind.BUILT_IN else name
    known = AGENTS[name].settings if kind is Kind.BUILT_IN else SETTINGS[kind]
    settings = own_settings(name, settings, (*known, *dict(wrappers.keys())))
    for key in settings.keys() - known:  # a wrapper's name, with a value that it does not have
        one_of(f"agent {name!r}: {key}", settings[key], [v for k, v in wrappers if k == key])
    if kind is not Kind.BUILT_IN:
        paths = {NAME: home / name.removeprefix(SB3_PREFIX)}
    elif pin := AGENTS[name].pin:
        settings |= pin(task, settings, versions or {})
    paths |= {key: home / str(settings[key]) for key in _PATH_SETTINGS if key in settings}
    return Spec(kind, name, settings | wrapping, text, paths)


def _without_wrappers(
    settings: Mapping[str, Any], task: Task
) -> tuple[dict[str, Any], dict[str, str]]:
    """The agent's own settings, and those that the game offers any agent."""
    own, wrapping = {}, {}
    for key, value in settings.items():
        pair = key.casefold(), str(value).casefold()
        if pair in declared(task.game, "WRAPPERS", {}):
            wrapping[pair[0]] = pair[1]
        else:
            own[key] = value
    return own, wrapping


def _kind_of(name: str, home: Path) -> Kind:
    if name.casefold() in AGENTS:
        if (home / name / ABOUT).exists():
            raise Refusal(
                f"{name!r} names both an agent and a run folder. Write ./{name} for the run; "
                "for the agent, rename that folder or work in another"
            )
        return Kind.BUILT_IN
    if is_folder(name, home):
        return Kind.RUN
    if name.startswith(SB3_PREFIX):
        return Kind.SB3
    if name.casefold().endswith(ONNX_SUFFIX):
        return Kind.ONNX
    if is_import_path(name):
        return Kind.IMPORT
    if is_folder(name):
        raise Refusal(f"there is no {home / name}: paths start at the study's folder")
    others = "a run folder, model.onnx, package.module:policy or sb3:model.zip"
    raise Refusal(f"{unknown('agent', name, AGENTS)}, {others}")


def own_settings(name: str, settings: Mapping[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    """The settings of one of this package's agents, whose names and choices ignore case."""
    with at(f"agent {name!r}"):
        if strange := [key for key in settings if key.casefold() not in known]:
            raise Refusal(unknown("setting", strange[0], known))
        items = folded(settings).items()
    return {key: value if key in _PATH_SETTINGS else own_value(value) for key, value in items}


def pool_of(spec: Spec, task: Task) -> list[Spec]:
    """The partners to train with that a spec stands for. Held-out ones are refused."""
    if spec.kind is Kind.BUILT_IN and is_held_out(str(spec), task):
        raise Refusal(shipped.HELD_OUT)
    return each_spec(spec, task)


def is_held_out(text: str, task: Task) -> bool:
    """Whether a spec names such a partner. It loads nothing of a user's."""
    name = split_spec(text)[0].casefold()
    is_generated = name == "generated" and part(policy_for(text, task), "origin").is_held_out
    return name == "stranger" or is_generated


def each_spec(spec: Spec, task: Task) -> list[Spec]:
    """The agents that a spec stands for: several with `n=all`, `member=all` or `step=all`."""
    if not (keys := _set_to_all(spec)):
        return [spec]
    if spec.kind is Kind.BUILT_IN and (size := AGENTS[spec.name].size):
        values = list(range(size(task, spec.settings)))
    elif keys[0] == "member":
        values = list(range(Run(spec.paths[NAME]).members))
    else:
        (folder,) = spec.paths.values()
        values = Run(folder, spec.settings.get("member", 0)).saved_steps()
    specs = [spec.with_settings(**{keys[0]: value}) for value in values]
    return [each for one in specs for each in each_spec(one, task)]


def _set_to_all(spec: Spec) -> list[str]:
    keys = () if spec.kind is Kind.IMPORT else ("n", "member", "step")
    return [key for key in keys if spec.settings.get(key) == "all" and (key == "n" or spec.paths)]


def files_of_spec(spec: Spec) -> dict[str, bytes]:
    """As much of what it reads as it takes to play, by path within a folder of its own."""
    files: dict[str, Path] = {}
    for key, path in spec.paths.items():
        if spec.kind is Kind.ONNX:
            files[key], *weights = files_of_onnx(path)
            files |= {file.relative_to(path.parent).as_posix(): file for file in weights}
        elif path.is_file():
            files[key] = path
        else:
            member, at_any_step = spec.settings.get("member", 0), "step" in spec.settings
            runs = Run(path).each_member() if member == "all" else [Run(path, member)]
            own = [path / ABOUT, *(file for run in runs for file in run.files_to_play(at_any_step))]
            files |= {f"{key}/{file.relative_to(path).as_posix()}": file for file in own}
    return {name: file.read_bytes() for name, file in files.items()}


def fingerprint(spec: Spec, task: Task) -> str | None:
    """A digest that changes when the weights behind a spec do, if it has any that can."""
    if spec.kind is Kind.BUILT_IN and spec.name == "pretrained":
        file = shipped.team_file(task, spec.settings["team"], spec.settings["version"])
        return digest(file.read_bytes())
    if spec.kind is Kind.BUILT_IN and (version := spec.settings.get("version", 1)) > 1:
        return f"version {version}"
    files = files_of_spec(spec).items()
    weights = [digest(data) for name, data in files if Path(name).name != ABOUT]
    return digest(weights) if spec.paths else None


def policy_for(agent: Any, task: Task, seed: int = 0, threads: int = 1, env: Any = None) -> Policy:
    """`agent` is anything that `load` takes, or a `Spec`. `env` is for a user's factory."""
    if isinstance(agent, Run) and agent.policy is not None and not agent.has_weights:
        return _from_unsaved_run(agent, task)
    if not isinstance(agent, str | os.PathLike | Spec):
        return _from_object(agent, task)
    spec = agent if isinstance(agent, Spec) else resolve(agent, task)
    if keys := _set_to_all(spec):
        raise Refusal(f"{spec.text} stands for several agents; for one, give {keys[0]} a number")
    settings, wrapping = _without_wrappers(spec.settings, task)
    policy: Any = _made(spec, settings | spec.paths, task, seed, threads, env)
    for pair in wrapping.items():
        policy = declared(task.game, "WRAPPERS", {})[pair](policy, task, str(spec))
    policy.name, policy.origin = spec.text, policy.origin._replace(spec=str(spec))
    # A file may have changed by then, and so may a user's object.
    if not spec.paths and (wrapping or spec.kind is Kind.BUILT_IN):
        policy.for_task = functools.partial(policy_for, spec.text, seed=seed, threads=threads)
    return for_task(policy, task)


def _made(
    spec: Spec, settings: dict[str, Any], task: Task, seed: int, threads: int, env: Any
) -> Policy:
    if spec.kind is Kind.IMPORT:
        return _from_import(spec.name, settings, task, env)
    if spec.kind is Kind.BUILT_IN:
        return AGENTS[spec.name].make(task, seed, threads, **settings)
    path = settings.pop(NAME)
    if spec.kind is Kind.SB3:
        return sb3_models.from_file(path, task, **settings)
    return (load_onnx if spec.kind is Kind.ONNX else load_run)(path, task, seed, **settings)


def _from_unsaved_run(run: Run, task: Task) -> Policy:
    """The function that a user's learner returned does not know its task, but the run does."""
    policy, own = _from_object(run.policy, task), make_task(run.about["id"], run.about["options"])
    if isinstance(policy, Agent):
        return policy
    if own.game is not task.game:
        raise Refusal(f"{run.folder} was trained on {own.game.name}, not on {task.game.name}")
    if own.observation_dtype != task.observation_dtype:
        raise Refusal(f'{run.folder} plays only with observation_dtype="{own.observation_dtype}"')
    if not (changes := transfer(task, own.options)):
        return policy
    origin = origin_in(policy)._replace(trained_with=changes)
    return labelled(policy, name=name_of(policy), origin=origin)


def _from_import(name: str, settings: Mapping[str, Any], task: Task, env: Any) -> Policy:
    """A callable is a factory if the spec has settings or if its first parameter is `env`."""
    found, made_for = imported(name), {}
    if settings or list(getattr(_signature(found), "parameters", ()))[:1] == ["env"]:
        env = _env_of(task) if env is None else env
        found, made_for = _call_factory(name, found, settings, env), {"task": task}
    policy = _from_object(found, task)
    code, origin = source_digest(name), part(policy, "origin")
    if code and (settings or origin.digest):
        code = digest([code, origin.digest, _contents(settings)])
    return labelled(policy, name=name, origin=origin._replace(digest=code), **made_for)


def _call_factory(name: str, factory: Any, settings: Mapping[str, Any], env: Any) -> Any:
    try:
        if not callable(factory):
            raise WrongType("it is not callable")
        if (signature := _signature(factory)) is not None:
            signature.bind(env, **settings)
    except TypeError as error:
        raise Refusal(
            f"agent {name!r} cannot be called with the env and its settings: {error}"
        ) from None
    with users_code():
        policy = factory(env, **settings)
    if not callable(policy) and not sb3_models.is_model(policy):
        raise WrongType(f"agent {name!r} must return a policy, not {shown(policy)}")
    return policy


def settings_digest(spec: Spec) -> str:
    return digest(_contents(spec.settings))


def _contents(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _content(value) for key, value in settings.items()}


def _content(setting: Any) -> Any:
    """A setting that names a file, such as one of weights, counts by what the file holds."""
    if not isinstance(setting, str) or not os.path.isfile(setting):  # noqa: PTH113
        return setting
    with Path(setting).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _signature(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # not callable, or a built-in without a signature
        return None


def _env_of(task: Task) -> Any:
    """One game of the task, under its id or else the one whose own options are nearest."""
    ids = [env_id for env_id, module in GAME_MODULES.items() if import_game(module) is task.game]
    nearest = min(ids, key=lambda env_id: len(task.differences(make_task(env_id, {}).options)))
    return gymnasium.make(task.id or nearest, **task.options).unwrapped


def _from_object(agent: Any, task: Task) -> Policy:
    if sb3_models.is_model(agent):
        return sb3_models.from_model(agent, task)
    if not callable(agent):
        raise WrongType(
            f"an agent is a spec, a policy or a Stable-Baselines3 model, not {shown(agent)}"
        )
    return for_task(agent, task)
