"""Cooperative card games as Gymnasium and PettingZoo environments. Importing registers them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import moved, registration

if TYPE_CHECKING:
    from .apis.aec import aec_env, parallel_env
    from .apis.functional import functional
    from .apis.optional import jax_env, torchrl_env
    from .apis.policy import Context
    from .apis.seat import SeatEnv
    from .apis.seat_vector import SeatVectorEnv
    from .apis.text_env import text_env

__version__ = "0.1.0"
__all__ = [
    "Context",
    "SeatEnv",
    "SeatVectorEnv",
    "aec_env",
    "functional",
    "jax_env",
    "parallel_env",
    "text_env",
    "torchrl_env",
]

moved.install()
registration.register_built_in_ids()

_HOMES = {
    "Context": "apis.policy",
    "SeatEnv": "apis.seat",
    "SeatVectorEnv": "apis.seat_vector",
    "aec_env": "apis.aec",
    "functional": "apis.functional",
    "jax_env": "apis.optional",
    "parallel_env": "apis.aec",
    "text_env": "apis.text_env",
    "torchrl_env": "apis.optional",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that importing the package does not import Numba.
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
