"""Frosty Parade: line the kids up as the tiles show, before the cards run out."""

from ...apis.env import CardGameEnv
from ...apis.vector import CardGameVectorEnv
from ...core.game import Game
from . import actions, fast, observation, picture, position, rules, text
from .options import PROGRESS_REWARD, Options
from .state import EARLIER_STATES, STATE

GAME = Game(
    name="FrostyParade",
    module=__name__,
    options=Options,
    state=STATE,
    action_kinds=actions.KINDS,
    layout=observation.LAYOUT,
    observation_size=observation.size,
    deal=rules.deal,
    is_legal=rules.is_legal,
    apply=rules.apply,
    progress=rules.progress,
    progress_reward=PROGRESS_REWARD,
    observe=observation.observe,
    recall=observation.recall,
    resample=rules.resample,
    reshuffle=rules.reshuffle,
    action_name=actions.name,
    write_position=position.write,
    read_position=position.read,
    position_keys=position.KEYS,
    render_text=text.describe,
    render_picture=picture.draw,
    explain_rules=text.explain,
    retell=text.retell,
    mark_legal=fast.mark_legal,
    is_usual=fast.is_usual,
    make_usual=fast.make_usual,
    earlier_states=EARLIER_STATES,
)


class Env(CardGameEnv):
    """One game of Frosty Parade. It also takes the arguments that `CardGameEnv` lists.

    Args:
        players: 2 to 4.
        difficulty: "easy", "medium" or "hard", for a goal of 3, 4 or 5 tiles.
        goal: The tiles to complete, 1 to 10, in place of `difficulty`.
        tiles: The orders of the kids to shuffle as tiles. Without them, tiles are random.
        kids: 3 to 6.
        copies: The cards for each kid in each deck, 1 to 5.
        wilds: The wilds in each deck, 0 to 5.
        draw_after_discard: Whether a discard is followed by the usual draw too.
        hidden_hands: Whether other seats' cards are face down. It implies `one_deck`.
        one_deck: Whether both decks are shuffled together.
    """

    game = GAME


class VectorEnv(CardGameVectorEnv):
    """A batch, with the arguments of `Env` and those that `CardGameVectorEnv` lists."""

    single = Env
