"""Prints a digest of random play through every kernel, to compare ways of running the rules."""

import hashlib
import sys

import gymnasium as gym
import numpy as np
from playing import TASKS, dealt, random_actions


def digests(size, steps):
    for env_id, options in TASKS:
        digest, rng = hashlib.sha256(), np.random.default_rng(0)
        envs = gym.make_vec(env_id, size, autoreset_mode="SameStep", **options)
        envs.reset(seed=0)
        for _ in range(steps):
            *arrays, info = envs.step(random_actions(envs.action_masks(), rng))
            for array in (*arrays, info["action_mask"], info["seat"], info["score"]):
                digest.update(array.tobytes())
        env = dealt(env_id, **options)
        env.reset(options={"state": envs.call("get_state")[0]})
        env.resample(0)
        digest.update(env.step(env.action_masks().argmax())[0].tobytes() + env.state().tobytes())
        digest.update(str(env.get_state()).encode())
        yield f"{env_id} {list(options)} {digest.hexdigest()[:16]}"


if __name__ == "__main__":
    print("\n".join(digests(*map(int, sys.argv[1:]))))
