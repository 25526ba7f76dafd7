from .apis.aec import aec_env as aec_env
from .apis.aec import parallel_env as parallel_env
from .apis.functional import functional as functional
from .apis.optional import jax_env as jax_env
from .apis.optional import torchrl_env as torchrl_env
from .apis.policy import BasePolicy as BasePolicy
from .apis.policy import Context as Context
from .apis.seat import SeatEnv as SeatEnv
from .apis.seat_vector import SeatVectorEnv as SeatVectorEnv
from .apis.text_env import text_env as text_env
from .guards.checks import Refusal as Refusal

__version__: str
