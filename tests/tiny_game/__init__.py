"""A third game, outside the package: the example of docs/architecture.md."""

from dataclasses import asdict, dataclass

import numpy as np

from coop_envs.chance import listed, stack
from coop_envs.checks import typed_list, typed_whole, whole
from coop_envs.env import CardGameEnv
from coop_envs.game import Game
from coop_envs.vector import CardGameVectorEnv

from . import rules
from .rules import GOAL, LAY, MAX_COPIES, MAX_PLAYERS, NO_CARD, RANKS, THROW


@dataclass(frozen=True)
class Options:
    players: int = 2
    copies: int = 2

    hidden_hands = False

    def __post_init__(self):
        object.__setattr__(self, "players", whole("players", self.players, 2, MAX_PLAYERS))
        object.__setattr__(self, "copies", whole("copies", self.copies, 1, MAX_COPIES))

    def packed(self):
        return asdict(self)

    def lowest_shaped_return(self):
        return 0.0

    def unsolvable(self):
        return None


def write_position(game, options):
    numbers = {"top": int(game.top), "laid": int(game.score), "turn": int(game.actor)}
    return {"hands": game.hands[: options.players].tolist(), "deck": listed(game.deck)} | numbers


def read_position(game, options, data):
    hands = typed_list("hands", data["hands"], options.players)
    hands = [typed_whole("hands", card, NO_CARD, RANKS) for card in hands]
    deck = [typed_whole("deck", card, 1, RANKS) for card in typed_list("deck", data["deck"])]
    if any((hands + deck).count(rank) > options.copies for rank in range(1, RANKS + 1)):
        raise ValueError(f"the box has only {options.copies} of each card")
    game.hands[: options.players] = hands
    stack(game.deck, deck)
    game.top = typed_whole("top", data.get("top", 0), 0, RANKS)
    game.score = typed_whole("laid", data.get("laid", 0), 0, GOAL - 1)
    game.actor = typed_whole("turn", data.get("turn", 0), 0, options.players - 1)
    if hands[game.actor] == NO_CARD:
        raise ValueError("the seat that is to act holds no card")


def render_text(game, options, seat):
    hands = game.hands[: options.players].tolist()
    return f"{game.score} laid, up to {game.top}; hands {hands}; seat {game.actor} to act"


def render_picture(game, options, seat):
    heights = np.array([game.top, *game.hands])
    bars = np.arange(RANKS, 0, -1)[:, None] <= heights
    return np.kron(bars[..., None], np.full((16, 16, 3), 255)).astype(np.uint8)


GAME = Game(
    name="Ladder",
    module=__name__,
    options=Options,
    state=rules.STATE,
    action_kinds={"lay": range(LAY, rules.ACTIONS), "throw": range(THROW, LAY)},
    layout=rules.LAYOUT,
    observation_size=lambda options: rules.LAYOUT.size,
    deal=rules.deal,
    mark_legal=rules.mark_legal,
    apply=rules.apply,
    progress=rules.progress,
    progress_reward=0.5,
    observe=rules.observe,
    recall=rules.recall,
    resample=rules.resample,
    action_name=lambda game, options, action: ("throw", "lay")[action],
    write_position=write_position,
    read_position=read_position,
    position_keys=(("hands", "deck"), ("top", "laid", "turn")),
    render_text=render_text,
    render_picture=render_picture,
)


class Env(CardGameEnv):
    game = GAME


class VectorEnv(CardGameVectorEnv):
    single = Env
