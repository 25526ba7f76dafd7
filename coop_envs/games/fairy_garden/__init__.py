"""Fairy Garden: collect every jewel before a flower freezes."""

from ...apis.env import CardGameEnv
from ...apis.vector import CardGameVectorEnv
from ...core.game import Game
from . import actions, fast, observation, picture, position, rules, text
from .options import PROGRESS_REWARD, Options
from .state import STATE

GAME = Game(
    name="FairyGarden",
    module=__name__,
    options=Options,
    state=STATE,
    action_kinds=actions.KINDS,
    layout=observation.LAYOUT,
    observation_size=lambda options: observation.LAYOUT.size,
    deal=rules.deal,
    is_legal=rules.is_legal,
    apply=rules.apply,
    progress=rules.progress,
    progress_reward=PROGRESS_REWARD,
    observe=observation.observe,
    recall=observation.recall,
    resample=rules.resample,
    action_name=actions.name,
    write_position=position.write,
    read_position=position.read,
    position_keys=position.KEYS,
    render_text=text.describe,
    render_picture=picture.draw,
    explain_rules=text.explain,
    retell=text.retell,
    mark_legal=fast.mark_legal,
)


class Env(CardGameEnv):
    """One game of Fairy Garden. It also takes the arguments that `CardGameEnv` lists.

    Args:
        players: 2 to 4.
        colours: The flowers and jewels, 2 to 4.
        freeze_at: The snowflakes on one flower that lose the game, 2 to 6.
        hand_limit: The cards kept at the end of a turn, 3 to 8.
        fairies: The fairies of each colour, 3 to 12.
        storms: The Snowstorm cards of each colour, 1 to 15.
        rainbows: The Rainbow fairies, 0 to 8.
        wands: The Wands, 0 to 8.
        unicorns: The Golden Unicorns, 0 to 8.
        winters: The Mr. Winters, 1 to 30, and more than `wands`.
    """

    game = GAME


class VectorEnv(CardGameVectorEnv):
    """A batch, with the arguments of `Env` and those that `CardGameVectorEnv` lists."""

    single = Env
