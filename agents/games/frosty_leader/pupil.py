"""`pupil`: `listener`, but it does as it is told once its partner's words are seen to name kids.

People tend to use that code. `listener` weighs a word against its own belief about the tile, and
so often plays another kid, which feels like not being understood.
"""

import itertools

import numpy as np

from coop_envs.games.frosty_leader.actions import ACTIONS
from coop_envs.games.frosty_parade import actions
from coop_envs.games.frosty_parade.orders import MAX_KIDS
from coop_envs.games.frosty_parade.state import CARD_KINDS, WILD

from ...policies.agent import Query
from ...policies.memories import Memories
from ...policies.onnx_network import OnnxRecurrent

_FAITHFUL = 0.8  # the chance that a partner with this code keeps to it
_CONVINCED = 3  # the odds of some such code against none, from which it obeys
_PARTS = ("hands", "invited", "word", "leader")
_NUMBERINGS = np.array(list(itertools.permutations(range(MAX_KIDS))))  # the kid for each word
_PLACE = np.full(ACTIONS, -1)  # of the kid whose own card an action plays
_PLACE[: actions.DISCARD] = np.where(actions.USES_WILD, -1, actions.POSITION.astype(int))[:-1]
# Its own part of a memory, in rows of six. By word, the log odds that it names each kid; the kid
# at each place; and of the last view: the kids that a follower could play, its word, the invited.
_PARADE, _PLAYABLE, _WORD, _INVITED, _ROWS = range(MAX_KIDS, MAX_KIDS + 5)


class Pupil(OnnxRecurrent):
    name = "pupil"

    def _prepare(self) -> None:
        self.memories = Memories(self.weights.memory + _ROWS * MAX_KIDS, np.float32)

    def _logits(self, query: Query) -> np.ndarray:
        seen, previous = query.observations, query.context.previous_action
        size, parts = self.weights.memory, self.task.observation_parts
        with self.remembering([self.memories] * len(seen), query) as memories:
            logits, memories[:, :size] = self.weights.run(
                self.task, seen, memories[:, :size], previous_actions=previous
            )
            for row, memory in enumerate(memories):
                own = memory[size:].reshape(_ROWS, MAX_KIDS)
                view = {name: seen[row, parts[name]] for name in _PARTS}
                _take_in(own, int(previous[row]), view)
                if view["word"].any() and not view["leader"][0]:
                    logits[row] += _obedience(own, int(view["word"].argmax()))
        return np.asarray(logits)


def _obedience(own: np.ndarray, word: int) -> np.ndarray:
    """What to add to the logits: much for the steps with the named kid's card, once it is sure."""
    fits = own[range(MAX_KIDS), _NUMBERINGS].sum(1, float)
    is_convinced = np.exp(fits.clip(max=100)).mean() > _CONVINCED
    place = (own[_PARADE] == _NUMBERINGS[fits.argmax(), word]).argmax()
    return np.asarray(1000 * is_convinced * (place == _PLACE))


def _take_in(own: np.ndarray, previous: int, view: dict[str, np.ndarray]) -> None:
    """Weigh what the last step says of a word, and follow the kids through any trade."""
    parade, hands = own[_PARADE], view["hands"][: 2 * CARD_KINDS].reshape(2, CARD_KINDS)
    playable = (hands[:, :MAX_KIDS] > 0) & (view["invited"] == 0)
    word, leads = view["word"][:MAX_KIDS], view["leader"][0]
    if previous < 0:
        parade[:] = range(MAX_KIDS)
    elif own[_WORD].any():  # a follower plays the named kid if it can
        is_played, could = np.arange(MAX_KIDS) == _PLACE[previous], own[_PLAYABLE]
        odds = 1 + _FAITHFUL * could * (is_played * could.sum() - 1)
        own[own[_WORD].argmax(), parade.astype(int)] += np.log(odds)
    elif word.any() and not leads and not hands[0, WILD]:  # a leader names one that it can play
        odds = 1 + _FAITHFUL * (playable[0] * MAX_KIDS / max(playable[0].sum(), 1) - 1)
        own[word.argmax(), parade.astype(int)] += np.log(odds)
    actions.follow_kids(parade, previous, int(own[_INVITED].argmax()))
    own[_PLAYABLE], own[_WORD], own[_INVITED] = playable[1], word * leads, view["invited"]
