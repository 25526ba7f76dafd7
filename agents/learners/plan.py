"""The checked settings of a run. Needs no torch, so a study can check all of its runs first."""

import dataclasses
import functools
import hashlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from coop_envs.apis.policy import Player, Policy, name_of, part
from coop_envs.apis.seat_vector import SeatVectorEnv
from coop_envs.apis.seating import MAX_MATCH
from coop_envs.core.task import Task, make_task, task_of
from coop_envs.guards.checks import (
    Refusal,
    WrongType,
    at,
    flag,
    is_sequence,
    one_of,
    plain,
    shown,
    whole,
)
from coop_envs.registration import known_id

from ..catalogue import fingerprint, own_settings, policy_for, pool_of, resolve
from ..policies.learned import Learned
from ..policies.network import load_weights
from ..policies.onnx_network import Graph
from ..policies.shipped import HELD_OUT
from ..policies.sources import source_digest
from ..policies.spec import Kind, Spec, is_folder, split_spec
from ..store.run import ABOUT, Run
from ..store.study_folder import digest
from .hyperparameters import Common
from .registry import LEARNERS, algo_name, checked_hyperparameters, todays_defaults, with_implied

DEFAULT_ID = "FrostyParade-v0"
_SHAPES = {"actor_layers", "critic_layers", "shared_layers", "layers", "memory_size"}


class Start(NamedTuple):
    """The run whose weights a new one starts from. `teams` has its member for each new one."""

    name: str
    teams: list[Run]
    step: Any
    only_actor: bool

    def weights(self, member: int, task: Task) -> dict[str, np.ndarray]:
        return dict(load_weights(self.teams[member].policy_file(self.step), task, self.name)[0])


@dataclasses.dataclass(frozen=True)
class Plan:
    id: str
    task: Task
    hyperparameters: Any  # a model of the learner's own
    seed: int
    partners: list[Any]  # each a `Spec` or a policy
    init: str | None
    algo: str = "ppo"
    match: int = 1

    def make_vec(self, num_envs: int, watch: Any = False, **arguments: Any) -> Any:
        """A batch that is not yet seeded, in which the run's partners play the other seats."""
        if self.partners and arguments.get("device") is not None:
            raise Refusal("a batch with partners has NumPy arrays: call make_vec without device")
        if flag("watch", watch) and not self.partners:
            raise Refusal("watch=True is for one seat among partners, so it needs --partners")
        envs = gymnasium.make_vec(self.id, num_envs, **self.task.options | arguments)
        if not self.partners:
            return envs
        return SeatVectorEnv(envs, self._partners_for(task_of(envs)), match=self.match, watch=watch)

    def _partners_for(self, task: Task) -> list[Policy]:
        policies = [policy_for(partner, task) for partner in self.partners]
        if any(part(policy, "origin").is_held_out for policy in policies):  # however it was named
            raise Refusal(HELD_OUT)
        return policies

    @functools.cached_property
    def loaded_partners(self) -> list[Policy]:
        """To validate with. They are loaded once, and apart from those that train."""
        return self._partners_for(self.task)

    @property
    def named_partners(self) -> list[Player]:
        """Named as they were given, and numbered where two have the same name."""
        uses = Counter(given := _names_of(self.partners))
        names = [name if uses[name] == 1 else f"{name} #{n}" for n, name in enumerate(given, 1)]
        return list(map(Player, self.loaded_partners, names))

    @functools.cached_property
    def start(self) -> Start:
        """What `init` names. Member i goes on from member i, or all from the one that it picks."""
        name, typed = split_spec(str(self.init))
        with at("init"):
            settings = own_settings(name, typed, ("step", "only", "member"))
            one_of("only", settings.get("only", "actor"), ("actor",))
        if settings.get("member") == "all":
            del settings["member"]
        run, members = Run(name, settings.get("member", 0)), self.hyperparameters.teams
        teams = [run] * members if "member" in settings else run.each_member()[:members]
        return Start(name, teams, settings.get("step"), "only" in settings)

    def fingerprints(self) -> dict[str, Any]:
        """Of the weights and code behind the names. The run to start from may be gone by now."""
        has_init = self.init is not None and is_folder(split_spec(self.init)[0])
        pairs = zip(self.partners, self.loaded_partners, strict=True)
        return {
            "init": _weights_digest(self.start.weights(0, self.task)) if has_init else None,
            "partners": [_partner_digest(given, policy, self.task) for given, policy in pairs],
        }

    def partner_specs(self) -> list[str]:
        """With what their names leave open, so that a run goes on with the same versions."""
        return [
            str(partner if isinstance(partner, Spec) else part(partner, "origin").spec or name)
            for partner, name in zip(self.partners, _names_of(self.partners), strict=True)
        ]

    def settings(self) -> dict[str, Any]:
        """What makes this run this run, as it stands in `run.json`."""
        return {
            "id": self.id,
            "algo": self.algo,
            "options": self.task.options,
            "hyperparameters": self.hyperparameters.model_dump(),
            "seed": self.seed,
            "partners": _names_of(self.partners),
            "match": self.match,
            "init": self.init,
        }


def make_plan(
    env_id: str | None = None,
    options: Mapping[str, Any] | None = None,
    changes: Mapping[str, Any] | None = None,
    seed: int | None = None,
    partners: Sequence[Any] | None = None,
    init: str | os.PathLike[str] | None = None,
    saved: Run | None = None,
    *,
    algo: Any = None,
    match: int | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Plan:
    """Check a run's settings. `changes` are hyperparameters.

    What is not given comes from the `saved` run, or else from `defaults`, which `todays_defaults`
    gave at some time, or else from today's.
    """
    before = _stored_settings(saved) if saved else {}
    env_id = known_id(env_id or before.get("id", DEFAULT_ID))
    options = plain(options or {})
    basis = before or defaults or todays_defaults(env_id, algo)
    name = basis["algo"] if algo is None else algo_name(algo)
    if name != basis["algo"]:
        origin = saved.folder if saved else "the study"
        raise Refusal(
            f"{origin} was started with other settings: algo={basis['algo']} (now {name})"
        )
    if saved:
        task = _saved_task(env_id, options, before)
    else:
        if make_task(env_id, options).players > 2:
            basis = basis.get("more_players", basis)
        if init is not None and name in LEARNERS:
            basis = _with_layers_of(os.fspath(init), basis)
        task = make_task(env_id, {**basis["options"], **options})
    if name in LEARNERS and task.observation_dtype != np.float32:
        raise Refusal(f"{name} trains on float32 observations; leave observation_dtype out")
    args = checked_hyperparameters(name, {**basis["hyperparameters"], **plain(changes or {})})
    plan = Plan(
        env_id,
        task,
        args.for_task(task) if isinstance(args, Common) else args,
        whole("seed", before.get("seed", 0) if seed is None else seed, 0),
        _pool(partners, task) or before.get("partners", []),
        before.get("init") if init is None else os.fspath(init),
        name,
        whole("match", before.get("match", 1) if match is None else match, 1, MAX_MATCH),
    )
    if name == "td" and task.reward != "win" and algo is None and not saved:
        raise Refusal(
            f"reward={task.reward} would change nothing, since this id's learner is td, which "
            "learns from wins alone; use --algo ppo"
        )
    if plan.match > 1 and not plan.partners:
        raise Refusal("match is the number of games with the same partners, so it needs partners")
    if saved and (found := differences(before, plan.settings())):
        raise Refusal(f"{saved.folder} was started with other settings: {', '.join(found)}")
    if saved and not saved.finished:
        with at(f"{saved.folder} needs its partners (any that was an object must be given again)"):
            return dataclasses.replace(plan, partners=_pinned_partners(plan, before))
    return plan


def _pinned_partners(plan: Plan, before: Mapping[str, Any]) -> list[Any]:
    """The partners, with those that are named held to the versions that the run began with."""
    rows = zip(plan.partners, before["partners"], before["partner_specs"], strict=True)
    return [
        dataclasses.replace(resolve(spec, plan.task), text=name)
        if isinstance(partner, str | Spec)
        else partner
        for partner, name, spec in rows
    ]


def _partner_digest(given: Any, policy: Any, task: Task) -> str | None:
    if isinstance(policy, Learned) and (found := _weights_digest(policy.weights)):
        return found
    if not isinstance(given, Spec):
        return source_digest(policy)
    return source_digest(given.name) if given.kind is Kind.IMPORT else fingerprint(given, task)


def _weights_digest(weights: Any) -> str | None:
    """Stored runs are compared by this, so it cannot become `learned.weights_digest`."""
    if isinstance(weights, Graph):
        return digest(weights.source) if isinstance(weights.source, bytes) else None
    return digest([hashlib.sha256(weights[name].tobytes()).hexdigest() for name in sorted(weights)])


def _names_of(partners: Sequence[Any]) -> list[str]:
    texts = (partner.text if isinstance(partner, Spec) else partner for partner in partners)
    return [text if isinstance(text, str) else name_of(text) for text in texts]


def _with_layers_of(init: str, defaults: Mapping[str, Any]) -> Mapping[str, Any]:
    """Default layers differ by id, players and release, and a run starts from any of them."""
    theirs = with_implied(Run(split_spec(init)[0]).about)["hyperparameters"]
    # A table of last actions can be added to a memory, but not taken from it.
    kept = _SHAPES | {"recalls_action"} if theirs.get("recalls_action") else _SHAPES
    layers = {name: theirs[name] for name in kept & theirs.keys() & {*defaults["hyperparameters"]}}
    return {**defaults, "hyperparameters": defaults["hyperparameters"] | layers}


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    found = []
    for name, value in now.items():
        old = before.get(name)
        if isinstance(value, dict) and isinstance(old, dict):
            found += differences(old, dict.fromkeys(old) | value)
        elif old != value:
            found.append(f"{name}={old} (now {value})")
    return found


def _stored_settings(saved: Run) -> dict[str, Any]:
    about = with_implied(saved.about)
    with at(saved.folder / ABOUT):
        checked_hyperparameters(algo_name(about["algo"]), about["hyperparameters"])
    return about


def _saved_task(env_id: str, options: dict[str, Any], before: Mapping[str, Any]) -> Task:
    """The run's own options, with those that are given again in their place."""
    stored = before["options"] if env_id == before["id"] else {}
    # A given option may stand for a stored one, as `difficulty` does for `goal`, and exclude it.
    for left_out in (None, *stored):
        with suppress(Refusal):
            return make_task(env_id, {k: v for k, v in stored.items() if k != left_out} | options)
    return make_task(env_id, options)


def _pool(partners: Any, task: Task) -> list[Any]:
    if partners is None:
        return []
    if isinstance(partners, Mapping):
        raise WrongType(f"partners must be a list of agents, not {shown(partners)}")
    listed = list(partners) if is_sequence(partners) else [partners]
    return [each for partner in listed for each in _expanded(partner, task)]


def _expanded(partner: Any, task: Task) -> list[Any]:
    """`RUN@step=all` stands for each checkpoint of that run, and `practice@n=all` for the set."""
    if isinstance(partner, Run) and partner.policy is not None and not partner.has_weights:
        return [policy_for(partner, task)]
    if not isinstance(partner, str | os.PathLike):
        return [partner]
    return pool_of(resolve(partner, task), task)
