"""Follow the Leader: Frosty Parade in which one seat sees the tile, and has a few words."""

from ...apis.env import CardGameEnv
from ...apis.vector import CardGameVectorEnv
from ...core.game import Game
from .. import frosty_parade
from . import actions, fast, observation, position, rules, text
from .options import Options
from .state import EARLIER_STATES, STATE

GAME = Game(
    name="FrostyParadeLeader",
    module=__name__,
    options=Options,
    state=STATE,
    action_kinds=actions.KINDS,
    layout=observation.LAYOUT,
    observation_size=lambda options: observation.LAYOUT.size,
    deal=rules.deal,
    is_legal=rules.is_legal,
    apply=rules.apply,
    progress=frosty_parade.GAME.progress,
    progress_reward=frosty_parade.GAME.progress_reward,
    observe=observation.observe,
    recall=observation.recall,
    resample=rules.resample,
    reshuffle=frosty_parade.GAME.reshuffle,
    action_name=actions.name,
    write_position=position.write,
    read_position=position.read,
    position_keys=position.KEYS,
    render_text=text.describe,
    render_picture=text.draw,
    explain_rules=text.explain,
    retell=text.retell,
    last_action_seen=observation.last_action_seen,
    action_as_seen=text.action_as_seen,
    mark_legal=fast.mark_legal,
    is_usual=frosty_parade.GAME.is_usual,
    make_usual=frosty_parade.GAME.make_usual,
    earlier_states=EARLIER_STATES,
)


class Env(CardGameEnv):
    """One game of Follow the Leader.

    It takes the arguments of Frosty Parade's `Env`, except `hidden_hands`, and these.

    Args:
        words: How many different words the leader can say, 0 to 8.
        shuffle_words: Whether each seat has a secret numbering of the words, new in each game.
        word_noise: The chance, from 0 to 1, that a follower hears a random word. Like
            `shuffle_words`, it needs two words or more.
        fixed_leader: Whether seat 0 leads every tile.
    """

    game = GAME


class VectorEnv(CardGameVectorEnv):
    """A batch, with the arguments of `Env` and those that `CardGameVectorEnv` lists."""

    single = Env
