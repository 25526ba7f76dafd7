"""Fitting a partner's follower and leader to training games, by maximum likelihood."""

from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
import scipy.sparse

import coop_agents
from coop_agents.games.frosty_leader.adaptive import followers
from coop_agents.games.frosty_leader.adaptive.history import SeatView, views_of
from coop_agents.games.frosty_leader.adaptive.leaders import trade_features
from coop_agents.games.frosty_leader.adaptive.steps import DISCARD, KIND, Situation
from coop_agents.games.frosty_leader.adaptive.values import AFTER
from coop_envs.apis.policy import Context
from coop_envs.compiler.native import LANES
from coop_envs.core.task import make_task
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import NEEDED

GAMES = 300
STRAY_STEPS = 0.3
PENALTY = 0.3  # on half the squares of the weights
ITERATIONS = 60


class Choice(NamedTuple):
    view: SeatView
    action: int


def choices_of(env_id: str, spec: str, as_leader: bool) -> list[Choice]:
    """What a partner does in one role, with itself in the other.

    That other seat often says a random word, or invites or answers at random. So the partner is
    also seen where its own team would never lead it.
    """
    task, chance = make_task(env_id, {}), np.random.default_rng(0)
    partner, leads = coop_agents.load(spec, env_id), task.observation_parts["leader"].start

    def team(observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        draws = masks * (1 + chance.random(masks.shape))
        draws[:, actions.KINDS["invite"]] *= 2
        strays = (observations[:, leads] != as_leader) & (chance.random(len(masks)) < STRAY_STEPS)
        return np.where(strays, draws.argmax(1), partner(observations, masks, context))

    steps: Any = coop_agents.evaluate(
        env_id, team, GAMES, split="training", record=True
    ).trajectories
    chosen = (steps["observations"][:, leads] == as_leader) & (steps["action_masks"].sum(1) > 1)
    views = views_of(task, steps["observations"][chosen])
    return list(map(Choice, views, steps["actions"][chosen].tolist()))


def fit_meaning(choices: list[Choice], word: int) -> np.ndarray:
    """A follower's weights for one word."""
    heard = [(view.situation, action) for view, action in choices if max(view.word, 0) == word]
    features = np.vstack([followers.features_of(now) for now, _ in heard])
    taken = [np.equal(now.steps, action) for now, action in heard]
    return _most_likely(_one_hot(features, followers.FEATURE_VALUES), taken)


def fit_player(choices: list[Choice]) -> tuple[np.ndarray, np.ndarray]:
    """What a leader wants of its own card plays: its weights and its likings."""
    plays = [(view, action) for view, action in choices if not view.speaks]
    taken = [np.equal(view.situation.steps, action) for view, action in plays]
    offered = [np.ones(len(steps)) for steps in taken]
    return _wishes([(view.situation, view.order) for view, _ in plays], taken, offered)


def fit_speaker(choices: list[Choice], team: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a leader wants of its follower's, given the weights of each of its words."""
    follower = followers.Followers(team[None], habits=np.zeros(0))
    each_word = np.pad(np.eye(len(team), dtype=np.float32).ravel(), (0, LANES))
    moments, taken, offered = [], [], []
    for view, action in choices:
        if view.speaks:
            now = view.situation.for_other_seat()
            chances = follower.chances(now).mixed(each_word, len(team))
            moments.append((now, view.order))
            taken.append(chances[action - actions.ACTIONS])
            offered.append(chances.sum(0))
    return _wishes(moments, taken, offered)


def fit_sharpness(choices: list[Choice]) -> float:
    """How surely a leader gives the answer that leaves the fewest cards needed."""
    needed, taken = [], []
    for view, action in choices:
        if view.situation.is_answer and not view.speaks:
            ends = view.situation.outcomes
            needed.append(NEEDED[AFTER[ends["place"], ends["other_place"], view.order]])
            taken.append(ends["step"] == action)
    return float(_most_likely(-np.concatenate(needed)[:, None], taken)[0])


def _wishes(
    moments: list[tuple[Situation, int]], taken: list[np.ndarray], offered: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    ends = [now.outcomes for now, _ in moments]
    fields = ("step", "last_step", "place", "other_place")
    step, last_step, place, other_place = (np.concatenate(ends)[f].astype(int) for f in fields)
    orders = np.repeat([order for _, order in moments], [len(end) for end in ends])
    trades = trade_features()[place, other_place, orders]
    by_kind = [scipy.sparse.csr_array(trades * (KIND[step, None] == k)) for k in range(DISCARD)]
    likings = _one_hot(np.column_stack([step, actions.ACTIONS + last_step]), 2 * actions.ACTIONS)
    taken, offered = (
        [shares[end["choice"]] for shares, end in zip(by_step, ends, strict=True)]
        for by_step in (taken, offered)
    )
    found = _most_likely(scipy.sparse.hstack([*by_kind, likings], "csr"), taken, offered)
    weights, liked = np.split(found, [-likings.shape[1]])
    return weights.reshape(DISCARD, -1), liked.reshape(2, -1)


def _one_hot(columns: np.ndarray, width: int) -> Any:
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    parts = np.ones(columns.size), columns.ravel(), starts
    return scipy.sparse.csr_array(parts, (len(columns), width))


def _most_likely(
    features: Any, taken: list[np.ndarray], offered: list[np.ndarray] | None = None
) -> np.ndarray:
    """Each choice has some rows of `features`, and each row has log-linear odds.

    A choice's chance is the sum of its odds times `taken`, over their sum times `offered`.
    """
    choice = np.repeat(np.arange(len(taken)), [len(rows) for rows in taken])
    shares = np.concatenate(taken), 1 if offered is None else np.concatenate(offered)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(features @ weights)
        chosen, whole = (odds * share for share in shares)
        of_chosen, of_whole = np.bincount(choice, chosen), np.bincount(choice, whole)
        slope = features.T @ (whole / of_whole[choice] - chosen / of_chosen[choice])
        value = np.log(of_whole / of_chosen).sum() + PENALTY * weights @ weights / 2
        return value, slope + PENALTY * weights

    start, options = np.zeros(features.shape[1]), {"maxiter": ITERATIONS}
    return scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
