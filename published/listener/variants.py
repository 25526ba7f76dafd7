"""Learners that are examples/listener.py with one part replaced or left out."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from examples import listener as whole
from examples.listener import SLOT, SUMMARY, WORDS

STATE = 192  # of the GRU, which is kept where the first slots were


class Recurrent(whole.Code):
    """One GRU reads each response together with its word, and gives every word's meaning."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(SLOT + WORDS, STATE, batch_first=True)
        self.word, self.all_words = nn.Linear(STATE, WORDS * 128), nn.Linear(STATE, 128)

    def read(self, slots: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        state = slots.flatten(-2)[..., :STATE]
        words = self.word(state).unflatten(-1, (WORDS, -1))
        together = self.all_words(state)[..., None, :]
        return self.meaning((words + together).relu()), together[..., 0, :SUMMARY].tanh()

    def after(self, slots: Tensor, evidence: Tensor, word: Tensor) -> Tensor:
        given, before = torch.cat([evidence, word], 1), slots.flatten(1)[:, :STATE]
        return _as_slots(torch.gru_cell(given, before, *self.gru.parameters()))

    def slots_at(self, evidence: Tensor, words: Tensor, ages: Tensor) -> Tensor:
        states = pad(self.gru(torch.cat([evidence, words.to(evidence)], 2))[0], (0, 0, 1, 0))
        return _as_slots(states[:, (ages >= 0).sum(1)])


def _as_slots(state: Tensor) -> Tensor:
    return pad(state, (0, WORDS * SLOT - STATE)).unflatten(-1, (WORDS, SLOT))


class Unfading(whole.Code):
    def after(self, slots: Tensor, evidence: Tensor, word: Tensor) -> Tensor:
        return slots + word[..., None] * evidence[:, None]

    def slots_at(self, evidence: Tensor, words: Tensor, ages: Tensor) -> Tensor:
        return super().slots_at(evidence, words, ages.clamp(max=0))


class BlindToKids(whole.Code):
    def places(self, now: whole.Situation, kids: Tensor) -> Tensor:
        return super().places(now, 0 * kids - 1)


class NoBelief(whole.Belief):
    def forward(self, tiles: Tensor, last: Tensor, options: Tensor, summary: Tensor) -> Tensor:
        return tiles.log_softmax(1)


def _learn_with(job: Any, **parts: Callable[[], nn.Module]) -> Any:
    torch.manual_seed(job.seed)
    listener = whole.Listener()
    for name, make in parts.items():
        setattr(listener, name, make())
    return whole.learn(job, listener)


def with_gru(job: Any) -> Any:
    return _learn_with(job, code=Recurrent)


def without_fading(job: Any) -> Any:
    return _learn_with(job, code=Unfading)


def without_kids(job: Any) -> Any:
    return _learn_with(job, code=BlindToKids)


def without_belief(job: Any) -> Any:
    return _learn_with(job, belief=NoBelief)
