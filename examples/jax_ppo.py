"""PPO in one jitted loop. Usage: python examples/jax_ppo.py [UPDATES]

Needs the extra `jax`, and `pip install optax`. One network plays every seat.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import optax

import coop_envs

GAMES, STEPS, MINIBATCHES, HIDDEN = 256, 32, 8, 64
DISCOUNT, TRACE, CLIP, ENTROPY = 0.95, 0.8, 0.2, 0.01

env = coop_envs.jax_env("FrostyParade-v0", autoreset=True, reward="shaped")


def new_network(key: jax.Array) -> list[tuple[jax.Array, jax.Array]]:
    sizes = [env.observation_shape[0], HIDDEN, HIDDEN, env.num_actions + 1]
    layers = zip(jax.random.split(key, 3), sizes, sizes[1:], (1.4, 1.4, 0.01), strict=False)
    return [
        (gain * jax.random.normal(key, (inputs, outputs)) / inputs**0.5, jnp.zeros(outputs))
        for key, inputs, outputs, gain in layers
    ]


def judge(network: Any, observations: jax.Array, masks: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The log-probabilities of the actions, and the value."""
    *hidden, (weights, bias) = network
    for layer, offset in hidden:
        observations = jax.nn.relu(observations @ layer + offset)
    outputs = observations @ weights + bias
    return jax.nn.log_softmax(jnp.where(masks, outputs[:, :-1], -1e9)), outputs[:, -1]


def collect(network: Any, state: Any, key: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
    def play(state: Any, key: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
        log_odds, value = judge(network, state.observation, state.legal_action_mask)
        action = jax.random.categorical(key, log_odds)
        after = jax.vmap(env.step)(state, action)
        return after, {
            "observation": state.observation,
            "mask": state.legal_action_mask,
            "action": action,
            "log_odds": log_odds[jnp.arange(GAMES), action],
            "value": value,
            "reward": after.rewards[:, 0],
            "ended": after.terminated,
            "won": after.is_success,
        }

    def look_back(later: Any, step: dict[str, jax.Array]) -> tuple[Any, jax.Array]:
        later_value, later_advantage = later
        ahead = DISCOUNT * (later_value + TRACE * later_advantage) * ~step["ended"]
        advantage = step["reward"] + ahead - step["value"]
        return (step["value"], advantage), advantage

    state, steps = jax.lax.scan(play, state, jax.random.split(key, STEPS))
    last = (judge(network, state.observation, state.legal_action_mask)[1], jnp.zeros(GAMES))
    return state, steps | {"advantage": jax.lax.scan(look_back, last, steps, reverse=True)[1]}


def loss(network: Any, steps: dict[str, jax.Array]) -> jax.Array:
    log_odds, value = judge(network, steps["observation"], steps["mask"])
    ratio = jnp.exp(log_odds[jnp.arange(len(value)), steps["action"]] - steps["log_odds"])
    advantage = jax.nn.standardize(steps["advantage"])
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_odds) * log_odds).sum(1)
    error = value - steps["value"] - steps["advantage"]
    return (0.5 * error**2 - gain - ENTROPY * entropy).mean()


def train(key: jax.Array, updates: int) -> tuple[jax.Array, jax.Array]:
    """Returns the games won and the games ended in each update."""
    rate = optax.linear_schedule(5e-3, 0.0, updates * MINIBATCHES)
    optimiser = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(rate))

    def learn(learner: Any, steps: dict[str, jax.Array]) -> tuple[Any, None]:
        network, moments = learner
        change, moments = optimiser.update(jax.grad(loss)(network, steps), moments)
        return (optax.apply_updates(network, change), moments), None

    def update(carry: Any, key: jax.Array) -> tuple[Any, tuple[jax.Array, jax.Array]]:
        (learner, state), (play_key, order_key) = carry, jax.random.split(key)
        state, steps = collect(learner[0], state, play_key)
        order = jax.random.permutation(order_key, STEPS * GAMES).reshape(MINIBATCHES, -1)
        minibatches = jax.tree.map(lambda part: part[order // GAMES, order % GAMES], steps)
        learner, _ = jax.lax.scan(learn, learner, minibatches)
        return (learner, state), (steps["won"].sum(), steps["ended"].sum())

    network_key, deal_key, loop_key = jax.random.split(key, 3)
    network, state = new_network(network_key), jax.vmap(env.init)(jax.random.split(deal_key, GAMES))
    start = ((network, optimiser.init(network)), state)
    return jax.lax.scan(update, start, jax.random.split(loop_key, updates))[1]


def main(updates: int = 300) -> None:
    won, ended = jax.jit(train, static_argnums=1)(jax.random.key(0), updates)
    for part in jnp.array_split(jnp.arange(updates), min(10, updates)):
        rate = won[part].sum() / ended[part].sum()
        print(f"up to {(part[-1] + 1) * STEPS * GAMES:,} steps: win rate {rate:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
