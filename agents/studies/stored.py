"""What the JSON files of a study's folder hold. A result names its runs by their digests.

An evaluation's `won` has a bit for each game (`numpy.packbits`), and its `scores` a byte (`zlib`),
both in Base64. Under `strangers`, `wins` and `scores` are totals over partners and seats for each
match and round, as little-endian 16-bit numbers that are packed like those scores. Under
`benchmark`, `scores` has a byte for each track, match and round.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from coop_envs.apis.seating import MAX_MATCH
from coop_envs.core.task import make_task, stored_options
from coop_envs.guards.checks import Refusal, at
from coop_envs.guards.files import read_json

from ..console.models import AnyModel, Stored, checked
from ..deals import Deals
from ..evaluation import benchmark
from ..evaluation.play import evaluate
from ..evaluation.result import Result
from ..learners.registry import LEARNERS
from ..store.about import Score, Share
from ..store.migrations import migrated
from ..store.migrations.studies import INDEX_STEPS, MEMBERSHIP_STEPS, RESULT_STEPS
from ..store.packing import unpack, unpack_wins
from ..store.run import ABOUT, Run
from ..store.study_folder import EVALUATION, digest

FORMAT = 3
MAX_GAMES = 10**7
TESTS = ("strangers", "benchmark")  # that an evaluation may hold beside a team's own games
SCORE, TOTAL = np.dtype("i1"), np.dtype("<i2")

_FILE_LIMIT = 2**26  # for the cross-play of members, whose pairs grow with their square
_SEATING_BYTES = 2000  # beside its games
_CHECKED_GAMES = 50

Name = Annotated[str, Field(min_length=1)]


class Totals(NamedTuple):
    """In place of a `Result`, where each game's score was not kept."""

    deals: Deals
    win_rate: float
    mean_score: float | None
    won: np.ndarray | None = None
    scores: None = None


class Defaults(Stored):
    """What a run of one learner on one id is given, unless its setting says otherwise."""

    options: dict[str, JsonValue]
    hyperparameters: dict[str, JsonValue]
    more_players: "Defaults | None" = None  # in their place, for three or more


class IdDefaults(Stored):
    algo: Name  # of a setting that names none
    learners: dict[str, Defaults]


class Index(Stored):
    study: Name
    tasks: list[Name]
    teams: list[Name]
    defaults: dict[str, IdDefaults]
    versions: dict[str, Annotated[int, Field(ge=1)]]  # of the agents that ship


class Membership(Stored):
    """A run's place in a study, and the digest by which results name it."""

    task: Name
    setting: Name
    partners: list[str]
    digest: str
    weights: str | None = None  # a digest of its members' policy files
    code: dict[str, str] = Field(default_factory=dict)  # digests of the user's, by import path


class OfTask(Stored):
    task: Name
    id: str
    options: dict[str, Any]

    @model_validator(mode="after")
    def _with_all_options(self) -> Self:
        self.options = make_task(self.id, stored_options(self.id, self.options)).options
        return self


class Optimum(OfTask):
    value: Share


class OnDeals(Stored):
    split: Literal["validation", "test"]
    seed: Annotated[int, Field(ge=0)]
    games: Annotated[int, Field(ge=1, le=MAX_GAMES)]

    @property
    def deals(self) -> Deals:
        return Deals(self.games, self.seed, self.split)


class StoredGames(Stored):
    """One team's games: a bit for each result and, unless only their mean is known, the scores."""

    games: Annotated[int, Field(ge=1, le=MAX_GAMES)]
    wins: int
    won: str
    scores: str | None = None
    win_rate: Share | None = None
    mean_score: Score | None = None

    def arrays(self) -> tuple[np.ndarray, np.ndarray | None]:
        scores = None if self.scores is None else unpack("scores", self.scores, SCORE, self.games)
        return unpack_wins(vars(self)), scores

    @model_validator(mode="after")
    def _figures_agree(self) -> Self:
        won, scores = self.arrays()
        if self.win_rate is not None and abs(self.win_rate - won.mean()) > 1e-9:
            raise Refusal("'win_rate' does not agree with 'games' and 'wins'")
        if scores is not None and abs(scores.mean() - (self.mean_score or 0)) > 1e-9:
            raise Refusal("'scores' does not agree with 'mean_score'")
        return self


class WithPartner(Stored):
    name: Name
    digest: str | None = None  # of its content
    mean_score: Score
    win_rate: Share
    share: Annotated[float, Field(ge=0)] | None
    counts: dict[str, int] = Field(default_factory=dict)


class WithStrangers(OnDeals):
    """`wins` and `scores` are totals over all partners and seats, for each match and round."""

    set: Literal["held-out", "practice", "given"]
    version: Annotated[int, Field(ge=1)] | None
    agents: list[str] | None = None  # those that were given, with their digests
    match: Annotated[int, Field(ge=1, le=MAX_MATCH)] = 1
    partners: Annotated[list[WithPartner], Field(min_length=1)]
    wins: str
    scores: str

    @property
    def test(self) -> dict[str, Any]:
        keys = {"set", "version", "match", "split", "seed", "games"}
        return self.model_dump(include=keys | {"agents"} if self.agents else keys)


class OnBenchmark(Stored):
    protocol: Literal[1]
    split: Literal["validation", "test"]
    games: Annotated[int, Field(ge=1, le=benchmark.MATCHES)]
    scores: str
    counts: dict[str, int]

    @property
    def test(self) -> dict[str, Any]:
        return self.model_dump(include={"protocol", "split", "games"})

    def array(self) -> np.ndarray:
        shape = len(benchmark.TRACKS), self.games, benchmark.MATCH
        return unpack("scores", self.scores, SCORE, math.prod(shape)).reshape(shape)

    @model_validator(mode="after")
    def _scores_are_tiles(self) -> Self:
        if self.array().max() > benchmark.TILES:
            raise Refusal(f"a game has only {benchmark.TILES} tiles")
        return self


class StoredOrigin(Stored):
    name: str
    shipped_team: str | None = None
    shipped_version: int | None = None
    checkpoint: int | None = None
    trained_with: dict[str, JsonValue] | None = None


class Evaluation(StoredGames, OnDeals, OfTask):
    """A baseline's `agents`, or one of the study's `runs`, in every seat."""

    name: Name
    agents: list[str] = Field(default_factory=list)
    code: dict[str, str] = Field(default_factory=dict)
    runs: list[str] = Field(default_factory=list)
    member: int = 0
    versions: dict[str, int] | None = None
    strangers: WithStrangers | None = None
    benchmark: OnBenchmark | None = None
    counts: dict[str, int] = Field(default_factory=dict)
    played: list[StoredOrigin] = Field(default_factory=list)

    def alone(self) -> Result | Totals:
        won, scores = self.arrays()
        if scores is None:
            return Totals(self.deals, self.wins / self.games, self.mean_score, won)
        return Result.of(
            self.id, self.options, self.deals, won[None, :, None], scores[None, :, None]
        )

    def with_strangers(self) -> Result:
        met: Any = self.strangers
        won, scores = (
            unpack(key, getattr(met, key), TOTAL, met.games * met.match).reshape(1, met.games, -1)
            for key in ("wins", "scores")
        )
        pooled = self.options["players"] * len(met.partners)
        return Result.of(self.id, self.options, met.deals, won, scores, pooled)

    @model_validator(mode="after")
    def _totals_agree(self) -> Self:
        if self.strangers is None:
            return self
        totals = self.with_strangers()
        for figure in ("win_rate", "mean_score"):
            of_partners = np.mean([getattr(partner, figure) for partner in self.strangers.partners])
            if abs(getattr(totals, figure) - of_partners) > 1e-9:
                raise Refusal(f"strangers: the totals do not agree with the partners' {figure!r}")
        return self


class StoredSeating(StoredGames):
    seats: list[Literal[0, 1]]  # which of the two runs sits in each
    members: Annotated[list[int], Field(min_length=2, max_length=2)] = Field(default=[0, 0])


class Pairing(OnDeals, OfTask):
    """Two runs together, on the same deals in each of their seatings."""

    name: Name
    runs: Annotated[list[str], Field(min_length=2, max_length=2)]
    seatings: Annotated[list[StoredSeating], Field(min_length=1)]

    @model_validator(mode="after")
    def _every_seating_is_whole(self) -> Self:
        if any(seating.games != self.games or not seating.scores for seating in self.seatings):
            raise Refusal("each of 'seatings' must have a result and a score for all 'games'")
        return self

    def results(self) -> dict[tuple[tuple[str, int], ...], Result]:
        """For each two teams, each named by its run's digest and its member."""
        arrays: dict[Any, list[Any]] = {}
        for seating in self.seatings:
            pair = tuple(zip(self.runs, seating.members, strict=True))
            arrays.setdefault(pair, []).append(seating.arrays())
        return {
            pair: Result.of(self.id, self.options, self.deals, *np.stack(each, 1)[..., None])
            for pair, each in arrays.items()
        }

    def is_of(self, runs: Sequence[Run]) -> bool:
        """Whether these are the runs that played, and not others of the same digests.

        Format 1's digest held only a run's settings, and so misses an edit of a user's learner.
        Such runs play a few deals again, and must get the stored scores.
        """
        places = [membership_of(run) for run in runs if run.about["algo"] not in LEARNERS]
        if all(place and place.weights for place in places) or not all(map(weights_of, runs)):
            return True
        scores: Any = self.seatings[0].arrays()[1]
        team = [runs[seat] for seat in self.seatings[0].seats]
        games = min(_CHECKED_GAMES, self.games)
        again = evaluate(self.id, team, games, self.seed, self.split, **self.options)
        return np.array_equal(again.scores, scores[:games])


def require_room(pairs: int, players: int, games: int) -> None:
    """Refuse a cross-play of members that would be too large to send and to report."""
    seatings = pairs * (2 if players == 2 else 2 * players)
    if pairs > 1 and seatings * (games + _SEATING_BYTES) > _FILE_LIMIT:  # under a byte a game
        raise Refusal(
            f"the cross-play of {pairs:,} pairs of members on {games:,} deals would pass the "
            f"{_FILE_LIMIT // 2**20} MiB of a result; use fewer members, or fewer games"
        )


def read(model: type[AnyModel], path: Path) -> AnyModel:
    data = read_json(path)
    with at(path):
        data = migrated(data, FORMAT, INDEX_STEPS if model is Index else RESULT_STEPS, path)
        with at("damaged"):
            return checked(model, data)


def membership_of(run: Run) -> Membership | None:
    if run.about.get("study") is None:
        return None
    with at(f"{run.folder / ABOUT}: study"):
        data = migrated({"format": 1, **run.about["study"]}, FORMAT, MEMBERSHIP_STEPS, run.folder)
        place = checked(Membership, data)
    if place.weights and weights_of(run) not in (None, place.weights):
        raise Refusal(f"{run.folder} holds other weights than its study trained")
    return place


def weights_of(run: Run) -> str | None:
    """A digest of its members' policies, unless it has none or they were deleted."""
    files = [member.policy_file() for member in run.each_member()] if run.has_weights else []
    is_whole = files and all(file.exists() for file in files)
    return digest([digest(file.read_bytes()) for file in files]) if is_whole else None


def evaluation_of(member: Run, place: Membership) -> Evaluation | None:
    """None unless there is one that names this very run and member."""
    if not (path := member.own_folder / EVALUATION).exists():
        return None
    stored = read(Evaluation, path)
    return stored if (stored.runs, stored.member) == ([place.digest], member.member) else None
