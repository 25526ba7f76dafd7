"""Recorded matches load as a watching seat saw them, or are refused by cause."""

import bz2
import gzip
import json
import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from playing import FAIRY, HIDDEN, LEADER, SILENT, TESTS, same
from training_runs import brief, few_games  # noqa: F401
from watching import Diarist, Seen

from coop_agents import benchmark, evaluate, load_matches, strangers, train
from coop_agents.deals import Deals, first_seed
from coop_agents.evaluation.comparison import compare
from coop_agents.store.recordings import FILE
from coop_envs.games.frosty_leader.actions import SAY


def record(folder, env_id, team, games, match=1, split="training", **options):
    compare(env_id, options, [team], Deals(games, 0, split), False, 1, folder, [], match, True)
    return folder


@pytest.fixture(autouse=True)
def _no_pictures(monkeypatch):
    for plot in ("comparison.plot_points", "benchmark.plot_panels", "strangers.plot_points"):
        monkeypatch.setattr(f"coop_agents.evaluation.{plot}", lambda *_, **__: None)
    monkeypatch.setattr("coop_agents.evaluation.strangers.plot_rounds", lambda *_, **__: None)


def rows_of(folder, *allow_test, **arguments):
    """Each row without its padding, which must be blank."""
    for batch in load_matches(folder, *allow_test, **arguments):
        for row, length in enumerate(batch["lengths"]):
            own = {name: values[row] for name, values in batch.items()}
            assert own["valid"].tolist() == [n < length for n in range(len(own["valid"]))]
            for name in (name for name, values in own.items() if values.ndim):
                assert (own[name][length:] == (-1 if own[name].dtype == np.int64 else 0)).all()
                own[name] = own[name][:length]
            yield own


def stories_in(row):
    """As a `Diarist` has them, without the last observations."""
    assert same(row["acting"], row["actors"] == row["seat"])
    for round in range(row["rounds"][-1] + 1):
        steps = np.flatnonzero(row["rounds"] == round)
        assert row["terminated"][steps].nonzero()[0].tolist() == [len(steps) - 1]
        assert same(row["actions"][steps[:-1]], row["previous_actions"][steps[1:]])
        seen = [
            Seen(
                "act" if row["acting"][step] else "watch",
                row["observations"][step].tobytes(),
                row["previous_actions"][step],
                step == steps[0],
            )
            for step in steps
        ]
        yield row["seat"], *seen, row["actions"][steps[-1]]


def as_live(watcher):
    return Counter((*story[:-1], story[-1].previous_action) for story in watcher.stories)


def loaded(*given, **arguments):
    return Counter(story for row in rows_of(*given, **arguments) for story in stories_in(row))


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (LEADER, {"players": 3, "shuffle_words": True, "word_noise": 0.5}),
        (HIDDEN, {"players": 4, "observation_dtype": "int8", "reward": "shaped"}),
        (FAIRY, {}),
    ],
)
def test_an_evaluation_loads_as_a_live_watcher_saw_it(tmp_path, env_id, options):
    record(tmp_path, env_id, "watching:by_sight", 3, 2, **options)
    live = evaluate(env_id, watcher := Diarist(), 3, 0, "training", True, match=2, **options)
    assert loaded(tmp_path) == as_live(watcher)
    rows, steps = list(rows_of(tmp_path)), live.trajectories
    masks = np.concatenate([row["action_masks"][row["acting"]] for row in rows])
    assert Counter(map(bytes, masks)) == Counter(map(bytes, steps["action_masks"]))
    waiting = np.concatenate([row["action_masks"][~row["acting"]] for row in rows])
    assert waiting[:, 0].all() and not waiting[:, 1:].any()
    rewards = np.concatenate([row["rewards"] for row in rows if row["seat"] == 1])
    assert sorted(rewards) == sorted(steps["rewards"].astype(np.float32))


def test_matches_with_the_practice_partners_load_from_the_agents_seat(tmp_path):
    watcher = Diarist()
    strangers(SILENT, watcher, 1, match=2, split="training", record=True, out=tmp_path)
    assert loaded(tmp_path) == as_live(watcher)
    met = [(row["agent"], row["partner"], row["seat"]) for row in rows_of(tmp_path)]
    assert met == [("Diarist", f"practice@n={n}", seat) for n in range(12) for seat in (0, 1)]
    both = [row["agent"] for row in rows_of(tmp_path, every_seat=True)]
    assert both[:4] == ["Diarist", "practice@n=0", "practice@n=0", "Diarist"]


@pytest.mark.parametrize("practice", [True, False])
def test_the_benchmark_loads_as_its_agent_saw_it(tmp_path, practice):
    benchmark(watcher := Diarist(), 2, practice=practice, record=True, out=tmp_path)
    assert loaded(tmp_path, not practice) == as_live(watcher) and len(watcher.stories) == 50


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    folder = record(tmp_path_factory.mktemp("recorded"), LEADER, "random", 6, 2, word_noise=1)
    return bz2.decompress((folder / FILE).read_bytes()).decode().splitlines()


def written(folder, lines):
    folder.mkdir(exist_ok=True)
    (folder / FILE).write_bytes(bz2.compress("\n".join(lines).encode()))
    return folder


def edited(lines, number, **changes):
    data = json.loads(lines[number])
    data |= {key: new(data[key]) if callable(new) else new for key, new in changes.items()}
    return [*lines[:number], json.dumps(data), *lines[number + 1 :]]


def test_words_that_a_follower_did_not_hear_leave_no_trace_in_its_rows(tmp_path, lines):
    def with_other_words(games):
        return [[SAY + (a + 1 - SAY) % 6 if a >= SAY else a for a in game] for game in games]

    other = edited(lines, 1, actions=with_other_words)
    assert json.loads(lines[1])["scores"] == [0, 0], "so seat 0 leads throughout"
    (leader, follower), (other_leader, other_follower) = (
        list(rows_of(written(tmp_path, own[:2]))) for own in (lines, other)
    )
    assert same(follower, other_follower) and not same(leader, other_leader)


def test_the_batch_size_changes_nothing(tmp_path, lines):
    whole = list(rows_of(written(tmp_path, lines)))
    assert len(whole) == 12 and same(list(rows_of(tmp_path, batch_size=5)), whole)
    assert [len(batch["seat"]) for batch in load_matches(tmp_path, batch_size=5)] == [5, 5, 2]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path, lines):
    def peak(copies):
        written(tmp_path, [lines[0], *[f"{lines[1]}{' ' * 40_000}"] * copies])
        tracemalloc.start()
        assert sum(len(batch["seat"]) for batch in load_matches(tmp_path)) == 2 * copies
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400) < peak(100) + 200_000


@pytest.mark.parametrize(
    ("split", "team", "message"),
    [
        ("test", "random", "on test deals"),
        ("training", "random,stranger@n=0@words=shuffled", "with held-out partners"),
        ("validation", "generated@family=echo", "with held-out partners"),
    ],
)
def test_what_is_held_out_loads_only_with_allow_test(tmp_path, split, team, message):
    record(tmp_path, LEADER, team, 1, split=split)
    with pytest.raises(ValueError, match=f"{message}.*allow_test=True"):
        load_matches(tmp_path)
    assert len(list(rows_of(tmp_path, True))) == 2


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-9], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "damaged"),
        (lambda data: gzip.compress(bz2.decompress(data)), "not made by bzip2"),
        (lambda data: bz2.compress(pickle.dumps({})), "line 1: not JSON"),
        (lambda data: bz2.compress(b""), "line 1: not JSON"),
        (lambda data: bz2.compress(b"[" * 10**5), "line 1: not JSON"),
        (lambda data: bz2.compress(b'{"a": 1}'), "line 1: the key 'format' is missing"),
        (lambda data: bz2.compress(b'{"format": 2}'), "format 2 is newer"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_before_any_batch(tmp_path, lines, spoil, message):
    path = written(tmp_path, lines) / FILE
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{FILE}: .*{message}"):
        load_matches(tmp_path)


@pytest.mark.parametrize(
    ("number", "changes", "message"),
    [
        (0, {"id": "Chess-v0"}, "unknown"),
        (0, {"options": {"players": "many"}}, "players"),
        (0, {"options": {"skip_forced": True}}, "a data set has every step"),
        (0, {"options": {"players": 3}}, "not for 3 players"),
        (2, {"seats": [2]}, "not for 2 players"),
        (2, {"seats": []}, "line 3: seats"),
        (2, {"seeds": [1]}, "line 3: seeds, scores and actions must have an entry for each"),
        (2, {"seeds": [1, 2]}, "has an illegal step"),
        (2, {"seeds": [1, first_seed("test", 0)]}, "on test deals, and need allow_test=True"),
        (2, {"scores": [4, 4]}, "a score that does not follow"),
        (2, {"actions": [[], []]}, "line 3: actions.0"),
        (2, {"actions": [[-1], [0]]}, "line 3: actions.0.0"),
        (2, {"actions": lambda games: [[81 + games[0][0]], games[1]]}, "has an illegal step"),
        (2, {"actions": lambda games: [games[0][:-1], games[1]]}, "does not end with its last"),
        (2, {"actions": lambda games: [[*games[0], 0], games[1]]}, "does not end with its last"),
    ],
)
def test_an_edited_file_is_refused_by_cause(tmp_path, lines, number, changes, message):
    with pytest.raises(ValueError, match=message):
        list(load_matches(written(tmp_path, edited(lines, number, **changes))))


def test_what_cannot_be_recorded_or_was_not_says_so(command):
    for flags, message in (
        ("--record", "record needs out"),
        ("--record --out a --set skip_forced=true", "a recording has every step"),
    ):
        assert message in command(f"eval {FAIRY} random --games 2 {flags}", 2).err
    command(f"eval {FAIRY} random --games 2 --match 2 --out a")
    with pytest.raises(ValueError, match="`--record --out FOLDER` makes one"):
        load_matches("a")


@pytest.mark.slow
def test_a_clone_learns_its_teachers_code_and_serves_as_a_partner(tmp_path, monkeypatch):
    def score(*team):
        return evaluate(LEADER, team, 200, split="validation").mean_score

    monkeypatch.syspath_prepend(TESTS.parent / "examples")
    data, clone = {"data": str(record(tmp_path / "data", LEADER, "team@n=0", 500))}, tmp_path / "a"
    train(LEADER, "50k", out=clone, algo="cloning:learn", hyperparameters=data)
    assert score(clone, "team@n=0") > 3.2 > 2 > score("team@n=1", "team@n=0")
    assert brief(tmp_path / "b", "mappo", LEADER, 500, partners=[clone]).finished
    with pytest.raises(ValueError, match=f"holds games of {LEADER}, not of {SILENT}"):
        train(SILENT, "50k", out=tmp_path / "c", algo="cloning:learn", hyperparameters=data)
