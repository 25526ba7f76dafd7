"""The control of docs/benchmark.md: how much of partners' mismatch is only the names of words.

    python -m published.alignment

It measures `alignment.json` if that is missing, and writes the page's `control` and `families`.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import coop_agents
from benchmarks.page import fill, table
from coop_agents.catalogue import policy_for
from coop_agents.deals import Deals
from coop_agents.evaluation.alignment import renamed_scores
from coop_agents.evaluation.benchmark import ID
from coop_agents.games.frosty_leader.codes.families import FAMILIES, FURTHER, HELD_OUT, PRACTICE
from coop_agents.policies.shipped import load_team, sets_for
from coop_envs.apis.policy import Player
from coop_envs.core.task import make_task
from coop_envs.guards.files import read_json, write_json

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmark.md"
FIGURES = Path(__file__).with_suffix(".json")
TASK = make_task(ID, {})
GAMES, FAMILY_GAMES = 250, 4000  # test deals: in each seating of a pair, and for a family
TEAMS = 12  # the first of the held-out teams, each of another recipe
CODES = 3  # of each family
CHECKED_PAIRS = 3  # of each row, with which all 720 renamings are played
HEATS = {720: 20, 60: 80, 6: 600}  # the games of each renaming that is still among so many best
FINAL_GAMES = 2000

SETS = {"practice": PRACTICE, "further": FURTHER, "held out": HELD_OUT}
A_WORD_NAMES = {
    "menu": "a rank among the follower's favourite steps",
    "place": "a place in the parade",
    "distance": "a distance behind the invited kid",
    "thirds": "a third of the parade, and whether to move",
    "card": "a card, counted from the front, and whether to move",
    "kid": "a kid, wherever it now stands",
    "order": "an order of the places, and whether to move",
    "sum": "the sum of a trade's two places",
    "clock": "a place, shifted by the cards left",
    "habit": "a trait of the step, such as using a wild",
    "beside": "a card, by its distance from the leader's, and whether to move",
    "stock": "a card, by how many the decks hold, and whether to move",
    "echo": "a distance behind the kid that the follower last played",
}

Rows = Mapping[str, Callable[[int, int], bool]]  # which pairs of agents each row counts


def measure() -> dict[str, Any]:
    is_learned = [partner.kind != "written" for partner in sets_for(TASK).stranger]
    strangers: Rows = {
        "the strangers": lambda one, other: True,
        "learned strangers": lambda one, other: is_learned[one] and is_learned[other],
        "the strangers' other pairs": lambda one, other: not is_learned[one] & is_learned[other],
    }
    control = [*_rows([f"stranger@n={n}" for n in range(len(is_learned))], strangers)]
    teams = [load_team(TASK, n=n, held_out=True) for n in range(TEAMS)]
    control += _rows(teams, {"held-out teams": lambda one, other: True})
    for name, families in (("practice", PRACTICE), ("held-out", HELD_OUT)):
        codes = [
            f"generated@family={family}@code={CODES * FAMILIES.index(family) + number}"
            for family in families
            for number in range(CODES)
        ]
        rows: Rows = {
            f"codes of one {name} family": lambda one, other: one // CODES == other // CODES,
            f"codes of two {name} families": lambda one, other: one // CODES != other // CODES,
        }
        control += _rows(codes, rows)
    return {"control": control, "families": {family: _own_score(family) for family in FAMILIES}}


def _own_score(family: str) -> dict[str, Any]:
    means = coop_agents.evaluate(ID, f"generated@family={family}", FAMILY_GAMES).means()
    return {"value": means["mean_score"], "ci95": means["mean_score_ci95"]}


def _rows(agents: list[Any], rows: Rows) -> Iterator[dict[str, Any]]:
    plain, aligned = (
        coop_agents.crossplay(ID, agents, GAMES, align_words=align) for align in (False, True)
    )
    players = [Player(policy_for(agent, TASK)) for agent in agents]
    together, after = np.array(plain["mean_scores"]), np.array(aligned["mean_scores"])
    for name, counts in rows.items():
        pairs = np.array([p for p in itertools.combinations(range(len(agents)), 2) if counts(*p)])
        checked = pairs[np.random.default_rng(0).choice(len(pairs), CHECKED_PAIRS, replace=False)]
        yield {
            "partners": name,
            "pairs": len(pairs),
            "alone": together.diagonal()[pairs].mean(),
            "together": together[*pairs.T].mean(),
            "renamed": after[*pairs.T].mean(),
            "checks": [
                _check(players[one], players[other], aligned["renamings"][one][other])
                for one, other in checked
            ],
        }


def _check(one: Player, other: Player, found: list[int]) -> dict[str, float]:
    """The score of the renaming that was found, and of the best of all by play, on new deals."""
    renamings = np.array(list(itertools.permutations(range(len(found)))))
    for best, games in HEATS.items():
        scores = renamed_scores(
            TASK, one, other, renamings[:best], Deals(games, 100 + best, "training")
        )
        renamings = renamings[np.argsort(-scores, kind="stable")]
    finalists = np.array([np.subtract(found, 1), renamings[0]])
    scores = renamed_scores(TASK, one, other, finalists, Deals(FINAL_GAMES, 0, "validation"))
    return dict(zip(("found", "best"), scores.tolist(), strict=True))


def blocks() -> dict[str, str]:
    """The text of each marked block."""
    figures, scores = read_json(FIGURES), ("alone", "together", "renamed")
    control = table(
        ("mean tiles of", "pairs", "alone", "together", "together, with words renamed"),
        (
            (row["partners"], str(row["pairs"]), *(f"{row[key]:.2f}" for key in scores))
            for row in figures["control"]
        ),
    )
    gaps = [one["best"] - one["found"] for row in figures["control"] for one in row["checks"]]
    check = (
        f"For {len(gaps)} of these pairs, playing all 720 renamings gained "
        f"{np.mean(gaps):.2f} tiles more on average, and {max(gaps):.2f} at most."
    )
    rows = [(f"`{one}`", name, A_WORD_NAMES[one]) for name, own in SETS.items() for one in own]
    alone = [score["value"] for score in figures["families"].values()]
    families = (
        f"{table(('family', 'set', 'what a word names'), rows)}\n\n"
        f"With itself, each family completes from {min(alone):.1f} to {max(alone):.1f} tiles."
    )
    return {"control": f"{control}\n\n{check}", "families": families}


def main() -> None:
    if not FIGURES.exists():
        write_json(FIGURES, measure())
    fill(PAGE, blocks())


if __name__ == "__main__":
    main()
