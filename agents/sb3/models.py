"""A Stable-Baselines3 model as a greedy policy, which sees what the model saw in training.

`VecNormalize`'s statistics are applied, and stay unchanged. A model that trained under any other
change of observations, actions or masks is refused. It must pass these rules:

- its spaces are the task's own, and the last observation of its training is one of the game's;
- if it holds its env, that has no `ObservationWrapper` or `ActionWrapper`, and the game's masks;
- `MaskablePPO` has trained no output for an action that the task never allows.

`RecurrentPPO` plays with a memory for each seat, which lasts for a game.
"""

import inspect
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from coop_envs.apis.env import CardGameEnv
from coop_envs.apis.policy import Policy, PolicyOrigin
from coop_envs.core.task import Task
from coop_envs.guards.checks import Refusal

from ..console.extras import require
from ..policies.agent import Query, checked_observations
from ..policies.learned import best_of, transfer, warn_of_transfer, weights_digest
from ..policies.memories import Memories, Remembering
from ..policies.search.recall import recalled
from ..rooms import part_of

_OWN_POLICY = "evaluate a function of your own that does what the wrapper did and calls the model"
# Shares of the largest bias. Rounding moves a masked one too, by about a millionth of that.
_UNTOUCHED, _LEARNED = 1e-3, 1e-2


def is_model(agent: Any) -> bool:
    return hasattr(agent, "predict") and hasattr(agent, "action_space")


def from_model(model: Any, task: Task) -> Policy:
    """The policy of a model in memory, which may hold the env that it trained in."""
    env: Any = getattr(model, "env", None)
    name = type(model).__name__
    _check_spaces(name, model, task)
    normalizer, changes, skip_forced = getattr(model, "_vec_normalize_env", None), {}, None
    if hasattr(env, "env_is_wrapped") and not getattr(env.unwrapped, "closed", False):
        _check_env(name, env, has_begun=getattr(model, "_last_obs", None) is not None)
        if hasattr(getattr(model, "policy", None), "lstm_actor") and not env.has_attr("seating"):
            raise Refusal(
                f"{name} is recurrent, and its memory ran across the seats in training, which no "
                "agent's may; train it in a coop_envs.SeatEnv, or use --algo rmappo"
            )
        if env.has_attr("task") and (own := env.get_attr("task", 0)[0]).game is task.game:
            changes, skip_forced = transfer(task, own.rule_options), own.skip_forced
    if hasattr(model, "policy"):  # some objects only imitate `predict`
        _check_training(name, model.policy, vars(model), normalizer, task)
    warn_of_transfer(name, task, changes)
    return _greedy(name, model, normalizer, task, changes, skip_forced)


def from_file(
    path: Path, task: Task, normalize: Path | None = None, skip_forced: Any = None
) -> Policy:
    """The policy of a saved model. `normalize` is the file that `VecNormalize.save` wrote.

    `skip_forced` is that of a `RecurrentPPO`'s training, which its file does not say.
    """
    require("train")
    from ..store.migrations.sb3_zips import read_model

    for file in (path, normalize):
        if file is not None and not file.is_file():
            raise Refusal(f"there is no file {file}")
    try:
        saved, parameters = read_model(path)
        network = _rebuilt(saved, parameters)
    except Exception as error:  # unpickling can fail in any way
        raise Refusal(f"{path} is not a saved Stable-Baselines3 model: {error!r}") from error
    _check_spaces(str(path), network, task)
    if skip_forced is not None and not hasattr(network, "lstm_actor"):
        raise Refusal(f"skip_forced= sets which steps a memory takes in, and {path} has none")
    normalizer = None if normalize is None else _read_normalizer(normalize, task)
    has_trained = saved.get("_last_obs") is not None
    if normalizer is not None and has_trained and saved.get("_last_original_obs") is None:
        raise Refusal(f"{path} was not trained under VecNormalize; drop @normalize=")
    _check_training(str(path), network, saved, normalizer, task)
    return _greedy(str(path), network, normalizer, task, {}, skip_forced)


def _read_normalizer(path: Path, task: Task) -> Any:
    from stable_baselines3.common.vec_env import VecNormalize

    try:
        normalizer = pickle.loads(path.read_bytes())
    except Exception as error:
        raise Refusal(f"{path} is not a saved VecNormalize: {error!r}") from error
    if not isinstance(normalizer, VecNormalize):
        raise Refusal(f"{path} is not a saved VecNormalize")
    _check_spaces(str(path), normalizer, task)
    return normalizer


def _rebuilt(saved: dict[str, Any], weights: Any) -> Any:
    """The network alone: playing needs neither the algorithm nor its replay buffer."""
    arguments = {name: saved[name] for name in ("observation_space", "action_space")}
    if "lr_schedule" in inspect.signature(saved["policy_class"]).parameters:
        arguments["lr_schedule"] = lambda progress: 0.0
    network = saved["policy_class"](**arguments, **saved["policy_kwargs"])
    network.load_state_dict(weights)
    return network


def _check_spaces(name: str, model: Any, task: Task) -> None:
    shape, actions = model.observation_space.shape, getattr(model.action_space, "n", None)
    size = task.observation_size
    if actions != task.game.actions:
        raise Refusal(
            f"{name} was trained on another game: it takes observations of shape {shape} and has "
            f"{actions} actions, where {task.game.name} has ({size},) and {task.game.actions}"
        )
    if shape != (size,):
        raise Refusal(
            f"{name} takes observations of shape {shape}, where this task's have ({size},). If it "
            f"trained under these options, with stacked frames or another wrapper, {_OWN_POLICY}"
        )


def _check_env(name: str, env: Any, has_begun: bool) -> None:
    for kind in (gymnasium.ObservationWrapper, gymnasium.ActionWrapper):
        if any(env.env_is_wrapped(kind)):
            raise Refusal(f"{name} was trained under an {kind.__name__}; {_OWN_POLICY}")
    singles = getattr(env.unwrapped, "envs", None)  # a DummyVecEnv has them in this process
    for single in singles if has_begun and isinstance(singles, list) else ():
        if isinstance(single.unwrapped, CardGameEnv):
            shown = single.get_wrapper_attr("action_masks")()
            if not np.array_equal(shown, single.unwrapped.action_masks()):
                raise Refusal(f"{name} was trained under a wrapper of masks; {_OWN_POLICY}")


def _check_training(
    name: str, network: Any, saved: Mapping[str, Any], normalizer: Any, task: Task
) -> None:
    """Refuse signs of a wrapper in `saved`: the model's attributes, which its file has too."""
    last, raw = saved.get("_last_obs"), saved.get("_last_original_obs")
    if normalizer is not None:
        last = vars(normalizer).get("old_obs")
    elif last is None and raw is not None and "rollout_buffer" in saved:
        # Loading into an env drops `last`. Only VecNormalize makes an on-policy model keep `raw`.
        raise Refusal(
            f"{name} was trained under VecNormalize, but loaded into an env without it. Load it "
            "with env=VecNormalize.load(FILE, env), or with no env if only rewards were normalised"
        )
    if not _is_unchanged(last, network.observation_space, task):
        raise Refusal(
            f"{name} was trained on observations that a wrapper had changed. For VecNormalize, "
            "give its statistics: sb3:model.zip@normalize=FILE, or "
            f"Model.load(path, env=VecNormalize.load(FILE, env)). Otherwise, {_OWN_POLICY}"
        )
    seen = last if raw is None else raw
    if network.action_space.start != 0 or _learned_impossible_actions(network, seen, task):
        raise Refusal(f"{name} was trained under a wrapper of actions; {_OWN_POLICY}")


def _is_unchanged(last: np.ndarray | None, space: Any, task: Task) -> bool:
    """Whether the space is the game's, and the observations are whole numbers on its scale."""
    own = Task(task.game, task.options | {"observation_dtype": "int8"}).observation_space()
    scale = 1 if space.dtype == np.int8 else task.observation_scale
    return np.array_equal([space.low / scale, space.high / scale], [own.low, own.high]) and (
        last is None or np.array_equal(last / scale, np.round(last / scale).clip(own.low, own.high))
    )


def _learned_impossible_actions(network: Any, last: np.ndarray | None, task: Task) -> bool:
    """Under MaskablePPO, an output's bias stays near 0 until that action is legal somewhere.

    A file holds no other sign that its actions were numbered otherwise.
    """
    usage = part_of(task.game, "usage")
    if usage is None or last is None or not hasattr(network, "action_net"):
        return False
    impossible = ~usage.actions(task.game_options)
    sizes = network.action_net.bias.detach().abs().cpu().numpy()
    learned, untouched = sizes > _LEARNED * sizes.max(), sizes < _UNTOUCHED * sizes.max()
    if not (learned & impossible).any() or untouched.sum() < impossible.sum():
        return False
    try:
        recalled(task, last)
    except Refusal:  # it trained under other options, which have other actions
        return False
    return True


def _greedy(
    name: str, model: Any, normalizer: Any, task: Task, changes: dict[str, Any], skip_forced: Any
) -> Policy:
    network = getattr(model, "policy", model)
    if hasattr(network, "lstm_actor"):
        weights = _arrays(network, normalizer)
        recurrent = RecurrentModel(task, weights, network, normalizer, skip_forced=skip_forced)
        recurrent.note(trained_with=recurrent.changes_from(task.rule_options | changes))
        return recurrent
    takes_masks = "action_masks" in inspect.signature(model.predict).parameters
    if not takes_masks and not {"q_net", "quantile_net", "get_distribution"} & set(dir(network)):
        raise Refusal(f"{name} takes no action masks and ranks no actions; {_OWN_POLICY}")

    def policy(observations: np.ndarray, action_masks: np.ndarray) -> np.ndarray:
        masks = np.asarray(action_masks, bool)
        if masks.ndim == 1:  # a single game, as `gym.make` gives it
            return policy(np.asarray(observations)[None], masks[None])[0]
        inputs = _as_in_training(checked_observations(task, observations), model, normalizer, task)
        if takes_masks:
            return _masked_prediction(model, inputs, masks)
        return _best_legal(network, inputs, masks)

    has_weights = hasattr(network, "state_dict")
    digest = weights_digest(_arrays(network, normalizer)) if has_weights else None
    vars(policy).update(name=name, origin=PolicyOrigin(digest=digest, trained_with=changes))
    return policy


class RecurrentModel(Remembering):
    """`RecurrentPPO`'s network, with an LSTM state for each seat of each game."""

    name = kind = "RecurrentPPO"

    def __init__(
        self, task: Task, weights: Any, network: Any, normalizer: Any, **settings: Any
    ) -> None:
        _check_spaces(self.name, network, task)
        self.network, self.normalizer = network, normalizer
        super().__init__(task, weights, **settings)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"network": self.network, "normalizer": self.normalizer}

    def _prepare(self) -> None:
        lstm = self.network.lstm_actor
        self.memories = Memories(2 * lstm.num_layers * lstm.hidden_size, np.float32)

    def choose(self, query: Query) -> np.ndarray:
        with self.remembering([self.memories] * len(query.masks), query) as memories:
            logits, memories[:] = self._step(query.observations, memories)
        return best_of(logits, query, self.sample)

    def _step(self, observations: np.ndarray, memories: np.ndarray) -> tuple[np.ndarray, ...]:
        network, lstm, rows = self.network, self.network.lstm_actor, len(memories)
        network.set_training_mode(False)
        seen = _as_in_training(observations, network, self.normalizer, self.task)
        tensor = lstm.weight_hh_l0.new_tensor
        states = memories.reshape(rows, 2, lstm.num_layers, -1).transpose(1, 2, 0, 3).copy()
        choice, after = network.get_distribution(
            network.obs_to_tensor(seen)[0], tuple(tensor(states)), tensor(np.zeros(rows))
        )
        logits, hidden, cell = (
            each.detach().cpu().numpy() for each in (choice.distribution.logits, *after)
        )
        return logits, np.vstack([hidden, cell]).swapaxes(0, 1).reshape(rows, -1)


def _as_in_training(observations: np.ndarray, model: Any, normalizer: Any, task: Task) -> Any:
    if model.observation_space.dtype == np.int8:
        observations = (observations / task.observation_scale).astype(np.int8)
    return observations if normalizer is None else normalizer.normalize_obs(observations)


def _arrays(network: Any, normalizer: Any) -> dict[str, np.ndarray]:
    arrays = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    if normalizer is not None and normalizer.norm_obs:
        statistics = normalizer.obs_rms
        arrays["normalizer"] = np.hstack([statistics.mean, statistics.var, normalizer.clip_obs])
    return arrays


def _masked_prediction(model: Any, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return model.predict(observations, action_masks=masks, deterministic=True)[0]


def _best_legal(network: Any, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    network.set_training_mode(False)
    inputs, _ = network.obs_to_tensor(observations)
    if hasattr(network, "q_net"):
        scores = network.q_net(inputs)
    elif hasattr(network, "quantile_net"):
        scores = network.quantile_net(inputs).mean(1)
    else:
        scores = network.get_distribution(inputs).distribution.logits
    return np.where(masks, scores.detach().cpu().numpy(), -np.inf).argmax(1)
