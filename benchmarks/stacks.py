"""The adapters for other stacks, each beside the way in that it builds on or replaces."""

from typing import Any

import gymnasium

import coop_envs

from .timing import GAMES, Work, alternate, ratio, spread

SIZE = 4096
_SCAN = 32  # steps in one call of XLA
_REPEATS = 7


def speed() -> dict[str, Any]:
    """Every contender plays the first legal action, so that no sampler is timed."""
    contenders: dict[str, Work] = {}
    for game, env_id in GAMES.items():
        contenders[f"{game} batch"] = batch_play(env_id)
        contenders[f"{game} functional"] = functional_play(env_id, observes=False)
        contenders[f"{game} functional with observations"] = functional_play(env_id, observes=True)
        contenders[f"{game} JAX"] = jax_play(env_id)
        contenders[f"{game} TorchRL"] = torchrl_play(env_id)
        contenders[f"{game} PettingZooWrapper"] = wrapper_play(env_id)
    rates = alternate(contenders, _REPEATS)
    pairs = {
        "functional": "batch",
        "functional with observations": "batch",
        "JAX": "batch",
        "TorchRL": "PettingZooWrapper",
    }
    ratios = {
        f"{game} {ours}": ratio(rates[f"{game} {ours}"], rates[f"{game} {theirs}"])
        for game in GAMES
        for ours, theirs in pairs.items()
    }
    return {"rates": {name: spread(values) for name, values in rates.items()}, "ratios": ratios}


def batch_play(env_id: str) -> Work:
    envs = gymnasium.make_vec(env_id, SIZE, copy=False)
    _, info = envs.reset(seed=0)

    def work() -> int:
        nonlocal info
        info = envs.step(info["action_mask"].view(bool).argmax(1))[4]
        return SIZE

    return work


def functional_play(env_id: str, observes: bool) -> Work:
    """Only the first steps of the games, again and again: a finished game would cost less."""
    rules = coop_envs.functional(env_id)
    start = rules.reset(range(SIZE))

    def work() -> int:
        states = start
        for _ in range(8):
            if observes:
                rules.observe(states)
            states, _ = rules.step(states, rules.action_masks(states).argmax(1))
        return 8 * SIZE

    return work


def jax_play(env_id: str) -> Work:
    import jax

    env = coop_envs.jax_env(env_id, autoreset=True)

    numbers = jax.numpy.arange(env.num_actions, dtype="uint8")

    def one_step(state: Any, _: None) -> tuple[Any, None]:
        # XLA's `argmax` takes ten times as long as NumPy's.
        first_legal = jax.numpy.where(state.legal_action_mask, numbers, 255).min(1)
        return jax.vmap(env.step)(state, first_legal), None

    many_steps = jax.jit(lambda state: jax.lax.scan(one_step, state, length=_SCAN)[0])
    state = jax.vmap(env.init)(jax.random.split(jax.random.key(0), SIZE))

    def work() -> int:
        nonlocal state
        state = jax.block_until_ready(many_steps(state))
        return _SCAN * SIZE

    return work


def torchrl_play(env_id: str) -> Work:
    return _collecting(coop_envs.torchrl_env(env_id, SIZE, seed=0))


def wrapper_play(env_id: str) -> Work:
    from torchrl.envs.libs.pettingzoo import PettingZooWrapper

    one_game = coop_envs.parallel_env(env_id)
    return _collecting(PettingZooWrapper(one_game, use_mask=True, categorical_actions=True, seed=0))


def _collecting(env: Any) -> Work:
    """The loop of TorchRL's collectors."""
    data = env.reset()

    def work() -> int:
        nonlocal data
        data["player", "action"] = data["player", "action_mask"].byte().argmax(-1)
        _, data = env.step_and_maybe_reset(data)
        return env.batch_size.numel()

    return work
