"""What a team's words mean, from games that it plays. A game's room says what its words are.

A follower's step is described in two ways, since a code may use either: by the kid's position in
the parade, and by the card, counting a hand's different cards from the front of the parade.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coop_envs.apis.policy import Context, Player
from coop_envs.core.rng import mix
from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import output_folder
from coop_envs.guards.memory import require_memory

from ..console.figures import label, new_figure, save_figure
from ..console.page import Part, Picture
from ..console.tables import Number, Table
from ..deals import checked_deals
from ..policies.wrappers import Wrapper
from ..rooms import part_of
from .moves import Move
from .play import play_games
from .protocol import header, remarks, save, task_in_words
from .result import notes
from .statistics import paired_difference
from .teams import seat_team

FILE = "lexicon.json"
_SHUFFLES = 20
_STEPS_SHOWN = 2
_WORTH_A_NUMBER = 0.05  # in the picture
_GAME_BYTES = 2**14  # up to 130 words, each kept as said and as heard, and sorted


def lexicon(
    id: str,
    team: Any,
    games: int | str = 2000,
    seed: int = 0,
    split: str = "validation",
    *,
    out: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What each word means and what the words are worth, as `coop lexicon --json` prints it.

    Args:
        id: An id in whose game words are said: `FrostyParadeLeader-v0`.
        team: A spec, policy or model for all seats, or a list with one for each.
        games: How many, such as 500 or "10k".
        seed: Picks the deals, and the agents' own chance.
        split: The stream of deals: "test", "validation" or "training".
        out: A new folder for the JSON and a picture.
        **options: Options of the env.
    """
    task, deals = make_task(id, options), checked_deals(games, seed, split)
    room = part_of(task.game, "words")
    if room is None or not (words := room.actions_of(task)):
        raise Refusal(
            f"nobody speaks in {id} with these options; "
            "a lexicon needs FrostyParadeLeader-v0, with words from 1 to 8"
        )
    require_memory(deals.games * _GAME_BYTES, f"games={deals.games:,}")
    # The words of a task that skips forced steps would go unheard where the step is forced.
    task = make_task(id, {**options, "skip_forced": False})
    players = seat_team(team, task, seed)
    folder = output_folder(out)
    said: list[np.ndarray] = []
    heard: list[np.ndarray] = []

    def listen(move: Move) -> None:
        for kept, find in ((said, room.said), (heard, room.heard)):
            rows, *columns = find(task, move.before.observations, move.actions)
            kept.append(np.array([move.games[rows], *columns], np.int32))

    played = play_games(task, players, deals, watch=listen)
    scramblers = {player: Player(_Scrambling(player, words), player.name) for player in players}
    scrambled = play_games(task, [scramblers[player] for player in players], deals)
    ceiling = max(played.ceiling, scrambled.ceiling)
    steps, (spoken, tiles) = _in_game_order(heard), _in_game_order(said)
    found = {
        **header(task),
        **deals._asdict(),
        "team": played.team,
        "words": _meanings(room, steps, len(words)),
        "information": {
            "action": information(steps[0], steps[1], seed),
            "tile": information(spoken, tiles, seed),
        },
        "spoken": played.summary(),
        "scrambled": scrambled.summary(),
        **paired_difference(played.scores, scrambled.scores, ceiling).named("tiles_lost"),
        **notes(played.played),
        "described": {one.name: text for one in players if (text := room.own_account(one.policy))},
    }
    save(folder, FILE, found, parts(found))
    return found


class _Scrambling(Wrapper):
    """The same player, but each word that it says is replaced by one drawn at random."""

    def __init__(self, player: Player, words: range) -> None:
        super().__init__(player)
        self.words = words

    def __call__(self, observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        actions = self.player.act(observations, masks, lambda: context)
        noise = (mix(~context.seed) % np.uint64(len(self.words))).astype(np.int64)
        return np.where(np.isin(actions, self.words), self.words.start + noise, actions)


def _in_game_order(moves: list[np.ndarray]) -> np.ndarray:
    """The columns of all the moves, without the first, which is the game."""
    joined = np.concatenate(moves, 1)
    moves.clear()
    return joined[1:, np.argsort(joined[0], kind="stable")]


def _meanings(room: Any, steps: np.ndarray, words: int) -> list[dict[str, Any]]:
    meanings = []
    for word in range(words):
        own = steps[1:, steps[0] == word]
        kinds, firsts, times = np.unique(own, axis=1, return_index=True, return_counts=True)
        tallies: dict[str, Counter[str]] = {way: Counter() for way in room.WAYS}
        for place in firsts.argsort():
            labels = room.described(*kinds[:, place].tolist())
            for way, name in zip(room.WAYS, labels, strict=True):
                tallies[way][name] += int(times[place])
        said = own.shape[1]
        shares = {
            way: {k: n / said for k, n in tally.most_common()} for way, tally in tallies.items()
        }
        share = said / max(steps.shape[1], 1)
        meanings.append({"word": word + 1, "said": said, "share": share} | shares)
    return meanings


def information(words: np.ndarray, others: np.ndarray, seed: int) -> dict[str, float]:
    """The mutual information in bits of two sequences of whole numbers that run game after game.

    Counting finds some information even where there is none, the more so the fewer the words and
    the more values the others take. `shuffled` is how much. For it, the words of each stretch in
    which the other value stays the same are paired with the value of a stretch in another game.
    Shuffling single words would find too little, because a leader may repeat one for a while.
    """
    others = np.unique(others, return_inverse=True)[1]
    begins = np.diff(others, prepend=-1) != 0
    values, stretches = others[begins], begins.cumsum() - 1
    distances = len(values) * np.random.default_rng(seed).uniform(0.1, 0.9, _SHUFFLES)
    bits = _mutual(words, others)
    shuffled = np.mean([_mutual(words, np.roll(values, int(d))[stretches]) for d in distances])
    figures = {"bits": bits, "shuffled": float(shuffled), "excess": float(bits - shuffled)}
    return figures | {"word_entropy": _entropy(words)}


def _mutual(words: np.ndarray, others: np.ndarray) -> float:
    pairs = others * (words.max(initial=0) + 1) + words
    return max(_entropy(words) + _entropy(others) - _entropy(pairs), 0.0)


def _entropy(values: np.ndarray) -> float:
    times = np.bincount(values)
    shares = times[times > 0] / len(values)
    return float(shares @ np.log2(1 / shares))


def parts(found: Mapping[str, Any]) -> Iterator[Part]:
    def commonest(shares: Mapping[str, float]) -> str:
        steps = list(shares.items())[:_STEPS_SHOWN]
        return "; ".join(f"{share:.0%} {step}" for step, share in steps)

    yield Table(
        "{}: {games:,} {split} games, seed {seed}".format(task_in_words(found), **found),
        ["word", "said", "the follower then, by position (from 0)", "by card"],
        [
            [w["word"], f"{w['share']:.1%}", commonest(w["by_position"]), commonest(w["by_card"])]
            for w in found["words"]
        ],
        "words",
    )
    for name, text in found.get("described", {}).items():
        yield from (f"{name} says of its code:", *text.splitlines())
    bits = found["information"]
    yield Table(
        f"Mutual information, of the {bits['tile']['word_entropy']:.3f} bits that a word has",
        ["between a word and", "bits", "with the words shuffled", "excess"],
        [
            [name, *(Number(bits[key][each]) for each in ("bits", "shuffled", "excess"))]
            for key, name in (("action", "the follower's next action"), ("tile", "the tile"))
        ],
        "information",
    )
    for name in ("spoken", "scrambled"):
        tiles, win_rate = found[name]["mean_score"], Number.of(found[name], "win_rate")
        yield f"With the words {name}: {tiles:.2f} tiles, win rate {win_rate}"
    yield f"Tiles lost by scrambling: {Number.of(found, 'tiles_lost')}"
    yield from remarks([found["spoken"]])
    yield Picture("lexicon.png", "What follows each word", functools.partial(_plot, found))


def _plot(lexicon: Mapping[str, Any], *, path: Path) -> None:
    """A panel for each way of naming a step."""
    words, panels = lexicon["words"], part_of(make_task(lexicon["id"], {}).game, "words").PANELS
    figure, every_axes = new_figure(6 + 0.9 * len(words), 7, len(panels))
    for axes, (key, title) in zip(every_axes, panels.items(), strict=True):
        steps = sorted({step for word in words for step in word[key]})
        shares = np.array([[word[key].get(step, 0.0) for word in words] for step in steps])
        shares = shares.reshape(-1, len(words))  # also if there are no steps
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for row, column in np.argwhere(shares >= _WORTH_A_NUMBER):
            share = shares[row, column]
            colour = "white" if share > 0.55 else "black"
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour, size=8)
        axes.set_xticks(range(len(words)), [f"{w['word']}\n{w['share']:.0%}" for w in words])
        axes.set_yticks(range(len(steps)), steps, size=9)
        axes.set(title=title, xlabel="word, and how often it is said")
    figure.colorbar(image, label="share of the follower's steps after the word", shrink=0.6)
    figure.suptitle(
        f"What followers of {label(lexicon['team'])} do after each word\n"
        f"Scrambling the words loses {lexicon['tiles_lost']:.2f} tiles a game"
    )
    save_figure(figure, path)
