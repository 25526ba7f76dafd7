"""What became of the classes that earlier releases pickled. `pickles.py` applies these tables.

Format 1 is that of 0.1.0 and of commit addcb3e, and format 2 that of commit 75134c3. The classes
lie in the layers above, so they are only named here, as they are in a pickle.
"""

import inspect
import json
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from coop_envs.apis.policy import PolicyOrigin
from coop_envs.core.game import import_game
from coop_envs.core.task import Task, make_task, stored_options
from coop_envs.engine.seals import Seals, label_of
from coop_envs.guards.checks import Refusal
from coop_envs.registration import GAME_MODULES

from . import migrated
from .checkpoints import seating_rows
from .runs import RUN_STEPS

State = dict[str, Any]

_ADAPTIVE = "coop_agents.games.frosty_leader.adaptive"
_NAMES_BY_HOME = {
    "coop_envs.apis.aec": "CardGameAECEnv CardGameParallelEnv",
    "coop_envs.apis.policy": "Player",
    "coop_envs.core.game": "load_game",
    "coop_envs.core.task": "Task",
    "coop_envs.engine.batch": "Batch",
    f"{_ADAPTIVE}.mind": "Minds",
    "coop_agents.games.frosty_leader.codes.written": "Habits Written",
    "coop_agents.policies.agent": "checked_observations",
    "coop_agents.policies.feedforward": "Network",
    "coop_agents.policies.layers": "PackedNetwork",
    "coop_agents.policies.masked": "Blind Random",
    "coop_agents.policies.memories": "Memories",
    "coop_agents.policies.recurrent": "Recurrent",
    "coop_agents.policies.scripted": "Scripted",
    "coop_agents.policies.search.planner": "Planner",
    "coop_agents.policies.search.solver": "Optimal Solution Solver",
    "coop_agents.sb3.models": "_best_legal _masked_prediction",
    "coop_agents.sb3.vec_env": "BatchVecEnv EpisodeLog",
    "coop_agents.store.curve": "CurveRow",
}
# Today's module of each class or function that has moved. Exported ones need no entry.
HOMES = {name: home for home, names in _NAMES_BY_HOME.items() for name in names.split()}
RENAMED = {
    "coop_envs.partners:Tables": "coop_envs.apis.partners:Partners",
    "coop_envs.apis.partners:Seating": "coop_envs.apis.partners:Partners",
    "coop_envs.apis.jax_adapter:State": "coop_envs.apis.jax_state:State",
    "coop_envs.apis.prompts:Question": "coop_envs.apis.prompts:Decision",
    f"{_ADAPTIVE}.history:View": f"{_ADAPTIVE}.history:SeatView",
    # Only a seating's cache of its callers held these two, and that is dropped.
    "coop_agents.policies.learned:_play_pool": "coop_agents.policies.agent:Pool",
    "coop_agents.games.frosty_leader.written:_choose_for": "coop_agents.policies.agent:Pool",
    "coop_envs.engine.limited:LimitedBatch": "coop_envs.engine.batch:Batch",
}
_SEAT_ATTRIBUTES = {"_game": "_single", "_tables": "seating", "_terminated": "_over"}  # of 0.1.0


def _rebuilt(thing: Any, old: State, *kept: str, kind: Any = None, **more: Any) -> State:
    """Call today's constructor with the old attributes. It overrides them, but for the `kept`."""
    kind = kind or next(c for c in type(thing).__mro__ if c.__module__.startswith("coop_"))
    parameters = inspect.signature(kind).parameters
    kind.__init__(thing, **{name: old[name] for name in parameters if name in old} | more)
    return old | vars(thing) | {name: old[name] for name in kept if name in old}


# From format 1.


def _weights_by_name(agent: Any, old: State) -> State:
    if "layers" in old and "weights" not in old:  # 0.1.0
        old["weights"] = {
            f"actor.{index}.{name}": array
            for index, (weight, bias) in enumerate(old["layers"])
            for name, array in (("weight", weight.T), ("bias", bias))
        }
    return old


def _limited_batch(batch: Any, old: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*old[0], *old[1:]) if isinstance(old[0], tuple) else old


def _vector_env(envs: Any, old: State) -> State:
    for name, labels in old["_attributes"].items():
        if isinstance(labels, list):  # 0.1.0
            old["_attributes"][name] = dict(enumerate(labels))
    return old


def _seats(old: State) -> tuple[State, tuple[Any, ...]]:
    new = {_SEAT_ATTRIBUTES.get(name, name): value for name, value in old.items()}
    new |= {"task": new["env"].unwrapped.task, "seat": new["seating"].seat}
    return new, tuple(player.policy for player in new["seating"].pool)


def _seat_env(env: Any, old: State) -> State:
    new, partners = _seats(old)
    return new | {"partners": partners}


def _seat_vector_env(envs: Any, old: State) -> State:
    new, pool = _seats(old)
    return new | {"pool": pool, "match": 1, "weights": None}


def _text_env(env: Any, old: State) -> State:
    return old | {"observation_space": type(env)(old["_env"].spec.id).observation_space}


def _run_of_one_member(run: Any, old: State) -> State:
    if "policy" in old:
        policies = () if (policy := old.pop("policy")) is None else (policy,)
        old |= {"members": 1, "member": 0, "own_folder": old["folder"], "policies": policies}
    return old


# From format 2.


def _agent(agent: Any, old: State) -> State:
    """Its constructor works out what is new, such as the digest of its weights."""
    kind, name = None, type(agent).__name__
    if name == "Optimal":
        old["max_positions"] = old["_solver"].max_positions
    if name == "Lookahead":  # its own constructor reads a file, which may be gone
        kind = type(agent).__base__
    kept = ("name", "threads", "_next_seed", "_solver", "memories", "counts")
    settings = old["library"].parts._asdict() if name == "Adaptive" else {}
    new = _rebuilt(agent, old, *kept, kind=kind, **settings)
    if name == "Lookahead":
        agent.add_to_digest(old["margin"])
    return _with_origin(new, agent.origin)


def _shuffled(agent: Any, old: State) -> State:
    new = _rebuilt(agent, old, "name", "salt", policy=old["player"].policy)
    new.pop("counts", None)
    return _with_origin(new, agent.origin)


def _with_origin(state: State, origin: PolicyOrigin) -> State:
    facts = {name: state.pop(name) for name in PolicyOrigin._fields if name in state}
    return state | {"origin": origin._replace(**facts)}


def _memories(memories: Any, old: State) -> State:
    if "kept" in old:
        return old
    if "_kept" in old:  # `adaptive`'s `Minds`
        type(memories).__init__(memories, old["_task"], old["_library"])
        kept = {key: mind for key, (mind, _) in old["_kept"].items()}
    else:
        type(memories).__init__(memories, old["vectors"].shape[1], old["vectors"].dtype.type)
        kept = {key: old["vectors"][place].copy() for key, place in old["_place_of"].items()}
    return vars(memories) | {"kept": kept, "_last_used": dict.fromkeys(kept, 0)}


def _without(state: State, *names: str) -> State:
    return {name: value for name, value in state.items() if name not in names}


def _run(run: Any, old: State) -> State:
    """Its folder is not read, since it may lie elsewhere."""
    about = migrated(old["about"], len(RUN_STEPS) + 1, RUN_STEPS)
    return old | {"about": about | {"options": stored_options(about["id"], about["options"])}}


def result_state(result: Any, old: State) -> State:
    """`Result` calls this as it is unpickled, so that a result needs no `coop upgrade`."""
    if "table" in old:
        return old
    versions = old.get("versions") or {}  # format 1 had no `played`
    played = old.get("played") or [{"name": n, "shipped_version": v} for n, v in versions.items()]
    label = pkgutil.resolve_name(f"{type(result).__module__}:Label")(
        team=old["team"],
        played=played,
        counts=old.get("counts") or {},
        regret_by_kind=old.get("regret_by_kind"),
    )
    kept = ("id", "options", "split", "seed", "trajectories", "final_observations")
    table = old["rows"].reshape(1, len(old["rows"]), -1)
    return {name: old.get(name) for name in kept} | {"table": table, "labels": [label], "pooled": 1}


def _batch(batch: Any, old: tuple[Any, ...]) -> tuple[Any, ...]:
    states = old[0].migrated_states(np.frombuffer(old[4], np.uint8), 1)
    return (*old[:4], states.tobytes(), *old[5:])


def _solver(solver: Any, old: State) -> State:
    return old | {"_states": np.zeros(len(old["_states"]), old["task"].game.state)}  # scratch


def _torchrl_env(env: Any, old: State) -> State:
    """Its action spec now finds the masks in another way."""
    fresh = vars(type(env)(old["task"], old["_games"].size, 0, old["_device"]))
    return fresh | old | {name: fresh[name] for name in ("_input_spec", "_cache")}


# `step(empty_object, old_state)` gives the next format's state. The key is today's name of the
# class or of a base. An object that holds no task has no format number, so its steps also meet
# newer states, and must leave those alone.
Steps = dict[str, Callable[[Any, Any], Any]]
_FROM_FORMAT_1: Steps = {
    "Agent": _weights_by_name,
    "Batch": _limited_batch,
    "CardGameVectorEnv": _vector_env,
    "Partners": lambda _, old: old | {"rows": seating_rows(old["rows"]), "_bounds": None},
    "Run": _run_of_one_member,
    "SeatEnv": _seat_env,
    "SeatVectorEnv": _seat_vector_env,
    "TextEnv": _text_env,
    "_Seats": lambda _, old: {"_wrapped": old["_env"]} | old,  # 0.1.0 had no step limit
}
_FROM_FORMAT_2: Steps = {
    "Agent": _agent,
    "Batch": _batch,
    "CodeBelief": lambda _, old: old | {"_inferred": None},  # a cache, whose form has changed
    "Dealer": _rebuilt,
    "Functional": _rebuilt,
    "Memories": _memories,
    "Partners": lambda _, old: _without(old, "_callers", "_listeners"),
    "Player": _rebuilt,
    "Run": _run,
    "SeatVectorEnv": lambda _, old: old | {"watch": False},
    "Shuffled": _shuffled,
    "Solver": _solver,
    "TorchRLEnv": _torchrl_env,
}
STEPS = {1: _FROM_FORMAT_1, 2: _FROM_FORMAT_2}


def mend_among(things: list[Any]) -> None:
    """The steps that need the other objects of a pickle. Neither JAX nor TorchRL is imported."""

    def of_class(package: str, name: str) -> list[Any]:
        named = [thing for thing in things if type(thing).__name__ == name]
        return [thing for thing in named if type(thing).__module__.startswith(package)]

    for state in of_class("coop_envs", "State"):
        _mend_jax_state(vars(state), of_class("coop_envs", "JaxEnv"))
    if of_class("coop_envs", "TorchRLEnv"):
        for wrapper in of_class("torchrl", "TransformedEnv"):
            wrapper.empty_cache()  # it holds a copy of the action spec


def _mend_jax_state(fields: State, envs: list[Any]) -> None:
    old = fields["_row"] if "_row" in fields else fields["row"]
    rows = np.array(old).reshape(-1, old.shape[-1])
    if "row" in fields:  # format 1 did not name its task: take an env's, or an id's, by its label
        fields |= {f"_{name}": fields.pop(name) for name in ("row", "score", "is_success")}
        fields["_illegal_action"] = fields["_is_success"] & False
        known = [(env.id, env.task) for env in envs]
        known += [(env_id, make_task(env_id, {})) for env_id in GAME_MODULES]
        same = [pair for pair in known if label_of(pair[1], 1) in rows.view(np.uint64)[:, -2]]
        if not same:
            raise Refusal("it holds a JAX state of unknown options; pickle its env with it")
        fields |= {"_env_id": same[0][0], "_options": json.dumps(same[0][1].rule_options)}
    game = import_game(GAME_MODULES[fields["_env_id"]])
    task = Task(game, stored_options(game, json.loads(fields["_options"])))
    fields["_options"] = json.dumps(task.rule_options)
    rows = Seals(task).as_words(rows).view(np.uint8)
    fields["_row"] = old.__array_namespace__().asarray(rows.reshape(*old.shape[:-1], -1))
