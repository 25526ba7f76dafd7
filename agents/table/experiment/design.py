"""Who meets which partner when, and on which deals.

Each participant has a *slot*, a row of a balanced Latin square. The slots come in *blocks*, of as
many as there are partners. A deal belongs to a block, a match and a round. So in a block every
partner gets each deal once, nobody sees one twice, and the next block has new ones.
"""

import hmac
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .file import Experiment

PRACTICE = 0  # the number of the practice match; those with the partners count from 1


class Stage(NamedTuple):
    kind: str  # "instructions", "introduction", "match", "questions" or "done"
    match: int | None = None


def stages(experiment: Experiment) -> list[Stage]:
    """What a participant goes through after consent."""
    found = [Stage("instructions"), Stage("match", PRACTICE)]
    for match in range(1, len(experiment.partners) + 1):
        found += [Stage("introduction", match), Stage("match", match)]
        if experiment.asked_after("each"):
            found.append(Stage("questions", match))
    if experiment.asked_after("all"):
        found.append(Stage("questions"))
    return [*found, Stage("done")]


def order(slot: int, partners: int) -> list[int]:
    """A row of Williams' design, in which each partner follows each other equally often.

    An odd number of partners needs two squares for that, the second with its rows reversed.
    """
    first_row = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(partners)]
    row = [(partner + slot) % partners for partner in first_row]
    return row[::-1] if partners % 2 and slot // partners % 2 else row


def next_slot(held: Sequence[int], partners: int) -> int:
    """The first slot that has one of the rarest orders, and is empty or behind in its block.

    A drop-out who returns shares a slot with their successor. The block is then filled twice.
    """
    orders = partners * (1 + partners % 2)
    by_slot, by_order = Counter(held), Counter(slot % orders for slot in held)
    fewest = min(by_order[row] for row in range(orders))

    def is_wanted(slot: int) -> bool:
        fullest = max(by_slot[slot - slot % partners + place] for place in range(partners))
        return by_order[slot % orders] == fewest and by_slot[slot] < max(fullest, 1)

    return next(filter(is_wanted, itertools.count()))


def partner_of(experiment: Experiment, slot: int, match: int) -> str:
    if match == PRACTICE:
        return experiment.practice_partner
    return experiment.partners[order(slot, len(experiment.partners))[match - 1]]


def deal_name(experiment: Experiment, slot: int, match: int, round: int) -> str:
    return f"b{slot // len(experiment.partners) + 1}m{match}r{round + 1}"


def agents_seed(secret: bytes, participant: int, stage: int) -> int:
    return seed_of(secret, f"agents {participant, stage}")


def seed_of(secret: bytes, name: str) -> int:
    """One seed tells nothing of another. All are above those of training and evaluation."""
    return 2**63 | int.from_bytes(hmac.digest(secret, name.encode(), "sha256")[:8])
