"""Stable-Baselines3: the VecEnv, saved models as policies, and the bridge to callbacks."""

from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.vector import AutoresetMode

from coop_envs.guards.checks import Refusal
from coop_envs.registration import known_id

from ..console.extras import require

if TYPE_CHECKING:
    from .vec_env import BatchVecEnv


def sb3_vec_env(id: str, num_envs: int, seed: int | None = None, **options: Any) -> "BatchVecEnv":
    """A batch for Stable-Baselines3, with action masks: a quicker `make_vec_env(id, num_envs)`.

    It has no buffers such as `buf_obs`, and takes no `wrapper_class` or `monitor_dir`. For a file
    of episodes, wrap it in `VecMonitor`.

    Args:
        id: An id, as for `gym.make`.
        num_envs: The number of games.
        seed: Picks training deals from the next reset on, so different seeds share none. A
            model's own seed replaces it.
        **options: The game's options, `threads`, `max_episode_steps`, and `render_mode`, which is
            `"rgb_array"` unless it is given.
    """
    require("train")
    from .vec_env import BatchVecEnv  # only now, as it imports Stable-Baselines3

    options.setdefault("render_mode", "rgb_array")
    options.setdefault("autoreset_mode", AutoresetMode.SAME_STEP)
    envs: Any = gymnasium.make_vec(known_id(id), num_envs, "vector_entry_point", **options)
    if not envs.copy:
        raise Refusal("copy=False does not suit Stable-Baselines3, which keeps observations")
    if envs.autoreset_mode != AutoresetMode.SAME_STEP:
        raise Refusal("Stable-Baselines3 resets in the same step; leave autoreset_mode out")
    env = BatchVecEnv(envs)
    if seed is not None:
        env.seed(seed)
    return env
