"""Optional dependencies."""

from importlib.util import find_spec

from coop_envs.guards.checks import Refusal

_MODULES = {
    "train": (
        "torch",
        "stable_baselines3",
        "sb3_contrib",
        "onnxscript",
        "tensorboard",
        "threadpoolctl",
    ),
    "cluster": ("distributed",),
    "web": ("markdown_it", "starlette", "uvicorn"),
}


class MissingExtra(Refusal, ImportError):
    pass


def require(extra: str) -> None:
    for module in _MODULES[extra]:
        if find_spec(module) is None:
            raise MissingExtra(
                f"this needs {module}, which comes with the extra coop-envs[{extra}]: "
                f'run pip install ".[{extra}]" in a clone of the project'
            )
