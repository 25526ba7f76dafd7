"""Fixed ways to play, whose outcomes under the first release are stored in `format1/`."""

import hashlib
import warnings

import numpy as np

import coop_agents

AGENT_CASES = [
    (env_id, spec, players)
    for env_id, players in (
        ("FrostyParade-v0", 2),
        ("FrostyParadeExpert-v0", 4),
        ("FrostyParadeHidden-v0", 3),
        ("FairyGarden-v0", 2),
        ("FairyGarden-v0", 4),
    )
    for spec in ("random", "blind", "scripted", "planner")
]


def agents_games(env_id, spec, players):
    """The actions of the first test deals, a list for each game."""
    games = 2 if spec == "planner" else 4
    with warnings.catch_warnings(action="ignore"):  # about recording test deals
        steps = coop_agents.evaluate(env_id, spec, games, record=True, players=players).trajectories
    return [steps["actions"][steps["game"] == game].tolist() for game in range(games)]


def pickled_play(kind, env, steps):
    """A digest of what an env of this kind returns to the highest legal actions."""
    digest = hashlib.sha256()
    for _ in range(steps):
        for value in _one_step(kind, env):
            digest.update(np.asarray(value, float).tobytes())
    return digest.hexdigest()


def _highest(masks):
    return (np.asarray(masks) * np.arange(np.shape(masks)[-1])).argmax(-1)


def _one_step(kind, env):
    if kind in ("aec", "parallel"):
        seen = {agent: env.observe(agent) for agent in env.agents}
        actions = {agent: _highest(seen[agent]["action_mask"]) for agent in seen}
        env.step(actions[env.agent_selection] if kind == "aec" else actions)
        if "outcome" in env.get_state():
            env.reset()
        return [env.state()]
    masks = (env.unwrapped if kind == "env" else env).action_masks()
    observations, rewards, ended, *_ = env.step(_highest(masks))
    if kind in ("env", "seat") and ended:
        env.reset()
    return observations, rewards, ended
