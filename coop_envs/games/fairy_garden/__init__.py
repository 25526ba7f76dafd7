"""Fairy Garden: collect every jewel before a flower freezes."""

import numpy as np

from ...apis.env import CardGameEnv
from ...apis.vector import CardGameVectorEnv
from ...core.game import Game
from ...core.records import Record
from . import actions, observation, position, rules, text
from .options import PROGRESS_REWARD, Options
from .state import STATE


def _picture(state: Record, options: Options, seat: int) -> np.ndarray:
    from .picture import draw  # importing Pillow would slow every start

    return draw(state, options)


GAME = Game(
    name="FairyGarden",
    module=__name__,
    options=Options,
    state=STATE,
    action_kinds=actions.KINDS,
    layout=observation.LAYOUT,
    observation_size=lambda options: observation.LAYOUT.size,
    deal=rules.deal,
    mark_legal=rules.mark_legal,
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
    render_picture=_picture,
)


class Env(CardGameEnv):
    state = GAME


class VectorEnv(CardGameVectorEnv):
    single = Env
