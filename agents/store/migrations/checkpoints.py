"""`resume.safetensors`: its header, with the file's arrays under `arrays`.

Format 1 held a Stable-Baselines3 model: its parameters under that library's names, with no axis
for members, and the optimiser's moments by their place among the parameters. Formats 1 and 2 held
the games in the first format of their states.
"""

import json
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.partners import Partners
from coop_envs.apis.seating import NOBODY
from coop_envs.core.task import Task

from ..tensors import copy_records, flat_type, layout_of

Arrays = dict[str, np.ndarray]


def _stack_members(header: dict[str, Any], task: Task) -> dict[str, Any]:
    old, progress = header["arrays"], header["progress"]
    arrays = {name: old[name] for name in old if name.startswith(("learner/", "partner/"))}
    parameters = {name.removeprefix("policy/") for name in old if name.startswith("policy/")}
    for index, (theirs, ours) in enumerate(layer_names(parameters).items()):
        arrays[f"weights/{ours}"] = old[f"policy/{theirs}"][None]
        for name, moment in old.items():
            if name.startswith(f"optimizer/{index}/"):
                key = f"optimizer/{ours}/{name.rpartition('/')[2]}"
                arrays[key] = moment[None] if moment.ndim else moment
        if theirs.startswith("q_net."):
            target = old[f"policy/{theirs.replace('q_net', 'q_net_target')}"]
            arrays[f"learner/target/{ours}"] = np.atleast_2d(target)[None]
    if "learner/memories" in old:
        arrays["learner/memories"] = _memories(old)

    # The earliest checkpoints stored no layouts. Theirs are in this file, and never change.
    first = json.loads(Path(__file__).with_name("first_layouts.json").read_text())
    stored = header.get("layouts", {})
    layouts = {"states": stored.get("games") or first[task.game.name]}
    arrays["games/states"] = old["env/games"]
    arrays["games/returns"] = old["env/returns"].view(np.float64)
    arrays["games/lengths"] = old["env/lengths"].view(np.int64)
    arrays["games/tally"] = np.array([[progress["games"], progress["wins"], np.nan, np.nan]])
    if "env/tables" in old:
        layout = stored.get("tables") or first[f"tables of {task.players}"]
        seating = seating_rows(old["env/tables"].view(flat_type(layout)))
        arrays["games/seating"] = seating.view(np.uint8)
        layouts["seating"] = layout_of(seating.dtype)
    progress = {"seconds": progress["seconds"], "curves": [progress["curve"]]}
    return {"steps": header["steps"], "progress": progress, "layouts": layouts, "arrays": arrays}


def layer_names(parameters: Collection[str]) -> dict[str, str]:
    """A policy file's name for each of a model's parameters, in the order in which it had them."""
    is_recurrent = "gru.weight_hh_l0" in parameters
    first, last = ("encoder", "head") if is_recurrent else ("actor", "actor")
    networks = {
        "features_extractor.layers": "actor",
        "mlp_extractor.policy_net": first,
        "mlp_extractor.value_net": "critic",
        "mlp_extractor.head": "head",
        "gru": "memory",
        "action_net": last,
        "value_net": "critic",
        "q_net.trunk": "actor",
        "q_net.advantages": "actor",
        "q_net.value": "critic",
        "layers": "value",
    }
    names: dict[str, str] = {}
    depths: Counter[str] = Counter()
    for module, network in networks.items():
        if module == "gru" and is_recurrent:
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
                names[f"gru.{part}_l0"] = f"memory.{part}"
            if "action_features.weight" in parameters:
                names["action_features.weight"] = "memory.last_action"
        found = (re.fullmatch(rf"({module}(\.\d+)?)\.weight", name) for name in parameters)
        for layer in sorted((match[1] for match in found if match), key=lambda n: (len(n), n)):
            for part in ("weight", "bias"):
                names[f"{layer}.{part}"] = f"{network}.{depths[network]}.{part}"
            depths[network] += 1
    return names


def seating_rows(old: np.ndarray) -> np.ndarray:
    """From those of 0.1.0, which pickles hold too. Each game becomes a match of its own."""
    size, players = old["partners"].shape
    seating, everyone = Partners([], players, size, None), np.arange(size)
    rows = seating.rows
    for name in ("key", "draws", "learner", "unpaid"):
        rows[name] = old[name]
    seating.begin(everyone, old["game"])
    rows["called"] = old["has_acted"] @ (1 << np.arange(players))
    rows["games_begun"] = old["game"] // size + 1
    rows["seated"] = old["partners"]
    rows["seated"][everyone, old["learner"]] = NOBODY
    return rows


def _memories(old: Arrays) -> np.ndarray:
    """They were cleared at a game's first step, and now are at its last."""
    memories = old["learner/memories"]
    if "learner/last_actions" in old:
        memories = np.dstack([memories, old["learner/last_actions"].astype(np.float32)])
    return (memories * ~old["starts"].astype(bool)[:, None, None])[None]


def _name_the_states_facts(header: dict[str, Any], task: Task) -> dict[str, Any]:
    arrays, layout = header["arrays"], header["layouts"]["states"]
    old = np.zeros(arrays["games/states"].size // layout["itemsize"], task.game.state_in_format(1))
    copy_records(arrays["games/states"], layout, old)
    states = task.migrated_states(old.view(np.uint8), 1)
    layouts = header["layouts"] | {"states": layout_of(states.dtype)}
    return header | {"arrays": arrays | {"games/states": states.view(np.uint8)}, "layouts": layouts}


STEPS = {1: _stack_members, 2: _name_the_states_facts}
