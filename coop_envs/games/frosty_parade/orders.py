"""Tables over all orders of the kids. A tile is stored as its order's number."""

import itertools
import math

import numpy as np

MAX_KIDS = 6
PAIRS = list(itertools.combinations(range(MAX_KIDS), 2))  # the positions that can trade places

# Sorted so that the first n! orders move only the first n kids. Order 0 is the starting order.
ORDERS = (MAX_KIDS - 1 - np.array(list(itertools.permutations(range(MAX_KIDS)))))[:, ::-1]
ORDERS = np.ascontiguousarray(ORDERS, np.int8)
PLACE = np.argsort(ORDERS, axis=1).astype(np.int8)  # [order, kid]: that kid's position
ORDER_COUNT = np.array([math.factorial(kids) for kids in range(MAX_KIDS + 1)])

# An order's first five entries, read as digits in base six, give its number.
_DIGITS = MAX_KIDS ** np.arange(MAX_KIDS - 2, -1, -1)
NUMBER = np.zeros(MAX_KIDS ** (MAX_KIDS - 1), np.uint16)
NUMBER[ORDERS[:, :-1] @ _DIGITS] = np.arange(len(ORDERS))


def number_of(order: list[int]) -> int:
    """The number of an order of up to six kids, counted from 0."""
    return int(NUMBER[np.array([*order, *range(len(order), MAX_KIDS)])[:-1] @ _DIGITS])


def _after_trades() -> np.ndarray:
    after = np.empty((len(ORDERS), MAX_KIDS, MAX_KIDS), np.uint16)
    for one, other in itertools.product(range(MAX_KIDS), repeat=2):
        traded = ORDERS.copy()
        traded[:, [one, other]] = ORDERS[:, [other, one]]
        after[:, one, other] = NUMBER[traded[:, :-1] @ _DIGITS]
    return after


AFTER_TRADE = _after_trades()  # [order, position, position]: the order once those two trade places


def _sorting_costs() -> tuple[np.ndarray, np.ndarray]:
    after_trade = np.stack([AFTER_TRADE[:, front, back] for front, back in PAIRS], axis=1)
    cost = np.array([1 if back == front + 1 else 2 for front, back in PAIRS])
    needed = np.where(np.arange(len(ORDERS)) == 0, 0, 99)
    while ((fewer := np.minimum(needed, (needed[after_trade] + cost).min(axis=1))) < needed).any():
        needed = fewer
    return needed.astype(np.int8), (needed[:, None] - needed[after_trade]).astype(np.int8)


# The fewest cards that sort an order, at one a move and two a swap; and how far the trade of each
# pair of positions lowers that number.
NEEDED, GAIN = _sorting_costs()
MOST_NEEDED = int(NEEDED.max())
