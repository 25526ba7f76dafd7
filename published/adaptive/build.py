"""`python -m published.adaptive.build`: write the libraries that `adaptive` ships with.

They come from the practice partners, `pretrained` and random habits, and from no stranger.
"""

import itertools
from collections import defaultdict

import numpy as np

from coop_agents.games.frosty_leader.adaptive import followers
from coop_agents.games.frosty_leader.adaptive.library import file_of
from coop_agents.games.frosty_leader.adaptive.steps import HANDS, NOBODY, PLACES, Situation
from coop_agents.games.frosty_leader.codes.steps import TRAITS
from coop_agents.policies.shipped import sets_for
from coop_agents.store import tensors
from coop_envs.core.task import make_task
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import WILD

from . import LEADER, SILENT, fit

HABITS = 120
# A written follower has at most one trait of each group, drawn with these chances.
KIND_TRAITS = {"invite": 0.6, "move": 0.15, "": 0.25}
CARD_TRAITS = {"own card": 0.5, "wild": 0.15, "": 0.35}
OTHER_TRAITS = {"unmoved": 0.3, "held twice": 0.1, "far": 0.1, "": 0.5}
PLACE_TRAITS = dict.fromkeys(("front", "back", "ends", "middle"), 0.25)


def random_habits() -> np.ndarray:
    """Different rankings of traits: the kind of step counts most, and its place least."""
    chance, found = np.random.default_rng(0), dict[tuple[str, ...], None]()
    while len(found) < HABITS:
        groups = (KIND_TRAITS, CARD_TRAITS, OTHER_TRAITS, PLACE_TRAITS)
        kind, *middle, place = (str(chance.choice(list(g), p=list(g.values()))) for g in groups)
        chance.shuffle(middle)
        found[tuple(filter(None, (place, *middle, kind)))] = None
    weights = [[MAX_KIDS ** own.index(t) if t in own else 0 for t in TRAITS] for own in found]
    return np.array(weights, np.int32)


def mirror_of_features() -> np.ndarray:
    """For each value of a follower's features, its value when the parade is seen from behind."""

    def kid(card: int) -> int:
        return MAX_KIDS - 1 - card if card in PLACES else card

    def action(step: int) -> int:
        place, wild = kid(int(actions.POSITION[step])), int(actions.USES_WILD[step])
        if step < actions.INVITE:
            return actions.move_action(place, 1 - int(actions.BACKWARD[step]), wild)
        return step if step == actions.DISCARD else step - int(actions.POSITION[step]) + place

    mirror = np.arange(followers.FEATURE_VALUES)
    for hand, invited in itertools.product(HANDS[1:], (NOBODY, *PLACES)):
        now = Situation(hand, (WILD,), invited)
        image = Situation(tuple(sorted(map(kid, hand))), (WILD,), kid(invited))
        if now.steps:
            rows = [image.steps.index(action(step)) for step in now.steps]
            mirror[followers.features_of(now)] = followers.features_of(image)[rows]
    return mirror


def build(env_id: str) -> None:
    task, mirror = make_task(env_id, {}), mirror_of_features()
    words, practice = task.rule_options["words"], sets_for(task).practice
    specs = {partner.name: f"practice@n={n}" for n, partner in enumerate(practice)}
    specs["pretrained"] = "pretrained@version=1"
    is_written = {partner.name for partner in practice if partner.kind == "written"}
    fitted: dict[str, list[np.ndarray]] = defaultdict(list)
    teams = []
    for name, spec in specs.items():
        leading, following = (fit.choices_of(env_id, spec, leads) for leads in (True, False))
        team = np.stack([fit.fit_meaning(following, word) for word in range(max(words, 1))])
        if name not in is_written:
            fitted["teams"] += [team, team[:, mirror]]
            teams += [name, name]
        roles = {"players": fit.fit_player(leading)}
        if words:
            roles["speakers"] = fit.fit_speaker(leading, team)
        for role, (weights, likings) in roles.items():
            fitted[f"{role}.weights"].append(weights)
            fitted[f"{role}.likings"].append(likings)
        fitted["sharpness"].append(np.array(fit.fit_sharpness(leading)))
    arrays = {name: np.array(values, np.float32) for name, values in fitted.items()}
    about = {"id": env_id, "teams": teams, "leaders": list(specs)}
    tensors.save(file_of(words > 0), arrays | {"habits": random_habits()}, about)


if __name__ == "__main__":
    build(LEADER)
    build(SILENT)
