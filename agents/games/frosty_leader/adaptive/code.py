"""The posterior over the partner's code: a team of the library, and a numbering of its words."""

from typing import NamedTuple

import numpy as np

from coop_envs.compiler.native import LANES

from .library import Library
from .steps import COMPILER, Situation
from .vectors import add_product, add_times, multiply, sum_rows, weigh

NEGLIGIBLE = 1e-6  # the chance of a meaning
WRITTEN_SHARE = 1 / 3  # of the prior
# The chance that a word means what some other team means by some word: in turns, and in answers.
STRAY = np.array([0.15, 0.04], np.float32)
_NO_STRAY = 1 - STRAY[:, None]
ANY_WORD = 0.1  # the chance that a leader says a word for no reason that is known
_SET_SIZE = np.array([members.bit_count() for members in range(2**8)])


class CodeBelief:
    """What is known of the partner as a follower. Its meanings lie by word and team.

    Args:
        library: The followers that it may be like.
        spoken: How many words the game has. The library's teams may have more.
        noise: The chance that a follower hears a random word.
    """

    def __init__(self, library: Library, spoken: int, noise: float) -> None:
        self._library, self._noise, self._words = library, noise, library.followers.words
        self._spoken = max(spoken, 1)  # silence is the one word of a game without words
        fitted, written = library.followers.fitted, library.followers.written
        prior = np.repeat([1 - WRITTEN_SHARE, WRITTEN_SHARE], [fitted, written])
        prior /= np.repeat([fitted, written], [fitted, written])
        self.team_prior = prior / prior.sum()
        self._prior = (self.team_prior / self._words).astype(np.float32)
        self._start()

    def _start(self) -> None:
        # By turn or answer and by word: P(meaning | what was seen of this word alone).
        self.alone = np.tile(self._prior, (2, self._words, self._words, 1))
        self._inferred: _Inferred | None = None

    def renumber(self) -> None:
        """The words have new numbers, so only the belief in each team still holds."""
        self.team_prior = self._infer().teams
        self._start()

    def saw_step(self, situations: list[Situation], word: int, action: int) -> None:
        """Hearing this word, the partner took this step in one of these situations."""
        followers = self._library.followers
        chances = [followers.chances(now).mean_of(now.only(action)) for now in situations]
        self._weigh(situations[0], word, sum(chances[1:], chances[0]))

    def saw_word(self, now: Situation, word: int, appeal: np.ndarray) -> None:
        """The partner said this word. `appeal` is how much it wanted each of the legal steps."""
        wanted = self._library.followers.chances(now).mean_of(appeal)
        wanted *= (1 - ANY_WORD) / wanted.sum(0)
        self._weigh(now, word, wanted + ANY_WORD / self._words)

    def _weigh(self, now: Situation, word: int, likelihood: np.ndarray) -> None:
        if self._noise:
            likelihood = (1 - self._noise) * likelihood + self._noise * likelihood.mean(0)
        weigh(self.alone[int(now.is_answer), word], likelihood, 1e-20)  # never ruled out for good
        self._inferred = None

    def step_chances(self, now: Situation) -> np.ndarray:
        """By word and legal step: the chance that the partner, hearing the one, takes the other."""
        shares = self._infer().meanings[int(now.is_answer)]
        return self._library.followers.chances(now).mixed(shares, self._spoken)

    def inviting(self) -> float:
        """The share of its turns in which the partner would invite, over all the words."""
        return self._infer().invitations / self._spoken

    def meanings(self) -> np.ndarray:
        """P(meaning | all that was seen), by turn or answer and by word."""
        shares = self._infer().meanings[:, : self._library.inviting.size * self._spoken]
        return shares.reshape(2, self._words, -1, self._spoken).transpose(0, 3, 1, 2)

    def _infer(self) -> "_Inferred":
        if self._inferred is None:
            own, sums = np.empty_like(self.alone), np.zeros((2, 2**self._words, len(self._prior)))
            both, others = np.empty_like(own[0]), np.zeros(own.shape[1:])
            inviting, teams = self._library.inviting, np.empty(len(self._prior))
            meanings = np.zeros((2, inviting.size * self._spoken + LANES), np.float32)
            _fit(self.alone, _NO_STRAY / self._prior, own, both)
            _sum_over_numberings(both, self.team_prior, sums, others)
            _share_out(both, others, sums[0, -1], teams, own)
            invitations = _with_strays(
                self._spoken, own, self.alone, inviting, both[0, 0], meanings
            )
            self._inferred = _Inferred(meanings, teams, invitations)
        return self._inferred


class _Inferred(NamedTuple):
    meanings: np.ndarray  # for turns and for answers: as `Chances.mixed` takes them
    teams: np.ndarray
    invitations: float  # the number of words that would bring one in a turn


@COMPILER.kernel
def _fit(alone: np.ndarray, scales: np.ndarray, own: np.ndarray, both: np.ndarray) -> None:
    """How well each meaning fits each word, relative to a stray word."""
    for word, meaning in np.ndindex(both.shape[:2]):
        turns, answers, fits = own[0, word, meaning], own[1, word, meaning], both[word, meaning]
        for team in range(len(fits)):
            turns[team] = alone[0, word, meaning, team] * scales[0, team]
            answers[team] = alone[1, word, meaning, team] * scales[1, team]
        for team in range(len(fits)):
            fits[team] = (turns[team] + STRAY[0]) * (answers[team] + STRAY[1])


@COMPILER.kernel
def _share_out(
    both: np.ndarray, others: np.ndarray, sums: np.ndarray, teams: np.ndarray, own: np.ndarray
) -> None:
    """Make `own` the chance that a word has a meaning, and is no stray."""
    scale = 1 / sum_rows(sums.reshape(1, -1), teams)
    for team in range(len(teams)):
        teams[team] *= scale
    for kind, word, meaning in np.ndindex(own.shape[:3]):
        fits, rest, shares = both[word, meaning], others[word, meaning], own[kind, word, meaning]
        stray = STRAY[kind]
        for team in range(len(shares)):
            shares[team] *= np.float32(fits[team] * rest[team] * scale) / (shares[team] + stray)


@COMPILER.kernel
def _with_strays(
    words: int,
    own: np.ndarray,
    alone: np.ndarray,
    inviting: np.ndarray,
    room: np.ndarray,
    meanings: np.ndarray,
) -> float:
    invitations, spoken = 0.0, np.uint64(words)
    for kind, word in np.ndindex(2, words):
        by_team = own[kind, word]
        shares, target = by_team.reshape(-1), meanings[kind, word:]
        add_times(shares, np.float32(1 - sum_rows(by_team, room)), alone[kind, word].reshape(-1))
        for meaning in range(np.uint64(len(shares))):
            share = shares[meaning]
            target[meaning * spoken] = share if share >= np.float32(NEGLIGIBLE) else np.float32(0)
        if kind == 0:
            multiply(shares, inviting.reshape(-1))
            invitations += sum_rows(by_team, room)
    return invitations


@COMPILER.kernel
def _sum_over_numberings(
    fits: np.ndarray, prior: np.ndarray, sums: np.ndarray, others: np.ndarray
) -> None:
    """For each word, meaning and team, add up the other words' numberings.

    A numbering weighs the product of its fits, so each sum is a permanent. Dynamic programming
    finds it over the 64 sets of meanings that the first words may have taken, each a set of bits.
    """
    words, _, teams = fits.shape
    before, after, everything = sums[0], sums[1], 2**words - 1
    for team in range(teams):
        before[0, team], after[everything, team] = prior[team], 1
    for taken in range(everything):
        for meaning in range(words):
            word, more = _SET_SIZE[taken], taken | 1 << meaning
            if more != taken:
                add_product(before[more], before[taken], fits[word, meaning])
    for taken in range(everything - 1, -1, -1):
        for meaning in range(words):
            word, more = _SET_SIZE[taken], taken | 1 << meaning
            if more != taken:
                add_product(after[taken], after[more], fits[word, meaning])
                add_product(others[word, meaning], before[taken], after[more])
