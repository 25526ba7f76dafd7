"""Fairy Garden: collect every jewel before a flower freezes."""

from ...env import CardGameEnv
from ...game import Game
from ...vector import CardGameVectorEnv
from . import actions, observation, position, render, rules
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
    render_text=render.text,
    render_picture=render.picture,
)


class Env(CardGameEnv):
    game = GAME


class VectorEnv(CardGameVectorEnv):
    single = Env
