"""Protocol 1 never changes, its interval holds, and a forged result is refused."""

import bz2
import copy
import json
import shutil
import zlib
from collections import Counter

import numpy as np
import pytest
from playing import LEADER, TESTS
from training_runs import brief, few_games  # noqa: F401
from watching import Diarist, by_sight

from coop_agents import benchmark, evaluate, report
from coop_agents.evaluation.benchmark import FILE, MATCHES, TRACKS, Track, _entries, estimate
from coop_agents.evaluation.checking import check
from coop_agents.games.frosty_leader import tracks
from coop_agents.games.frosty_leader.codes.families import FAMILIES, FURTHER, HELD_OUT, PRACTICE
from coop_agents.store import recordings
from coop_envs import Context
from coop_envs.apis.policy import Player
from coop_envs.core.task import make_task

TASK = make_task(LEADER, {})
PINNED = json.loads((TESTS / "stored/benchmark.json").read_text())


@pytest.fixture
def _no_picture(monkeypatch):
    monkeypatch.setattr("coop_agents.evaluation.benchmark.plot_panels", lambda *_, **__: None)


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


def digest(data):
    return zlib.crc32(json.dumps(data).encode())


def matches_of(track, agent, matches, practice):
    """In the order of their numbers, as a recording has them."""
    written, own = [], Track.named(TASK, track, matches, practice)
    own.play(TASK, Player(agent, "agent"), written.append)
    return sorted(written, key=lambda match: match["number"])


def pinned_track(track, practice):
    lineups = Track.named(TASK, track, MATCHES, practice).lineups().tolist()
    matches = matches_of(track, by_sight, 80 if track == "teams" else 24, practice)
    return {"lineups": digest(lineups), "matches": digest(matches)}


def pinned_family(family):
    played = evaluate(LEADER, f"generated@family={family}", 20, 0, "validation", True)
    return digest(played.trajectories["actions"].tolist())


@pytest.mark.parametrize("practice", [False, True])
@pytest.mark.parametrize("track", TRACKS)
def test_each_track_has_the_same_deals_and_partners_for_ever(track, practice):
    assert pinned_track(track, practice) == PINNED["practice" if practice else "test"][track]


def test_each_family_plays_the_same_games_for_ever():
    assert {family: pinned_family(family) for family in FAMILIES} == PINNED["families"]


@pytest.mark.usefixtures("_no_picture")
@pytest.mark.parametrize(("games", "practice"), [(2, False), slow(8, False), slow(4, True)])
def test_informed_scores_the_stored_reference(games, practice, tmp_path):
    figures = benchmark("informed", games, practice=practice, record=True, out=tmp_path)
    stored = tracks.reference_scores(not practice)
    for match in recordings.read(tmp_path)[1]:
        track = TRACKS.index(match.team[1 - match.seats[0]].split()[0])
        assert match.scores == stored[track, match.number].tolist()
    (result,) = figures["results"]
    assert result["share"] == pytest.approx(1) and result["played"][0]["questions_partner"]
    assert stored.shape == (5, MATCHES, 5) and stored[1:].mean((1, 2)).min() >= 4.6


def test_each_team_is_met_equally_often_in_each_seat():
    lineups = Track.named(TASK, "teams", MATCHES, False).lineups()
    assert Counter(map(tuple, lineups)) == {
        lineup: 5 for team in range(1, 41) for lineup in ((0, team), (team, 0))
    }


def test_practice_touches_nothing_that_is_held_out():
    def codes(track):
        contexts = [Context([n], [0], [True], [0]) for n in range(40)]
        return [track.partners[0].policy.meanings(context) for context in contexts]

    for name in TRACKS:
        twin, real = (Track.named(TASK, name, 1, practice) for practice in (True, False))
        assert (twin.deals.split, real.deals.split) == ("validation", "test")
        ours, theirs = ([one.policy.origin for one in own.partners] for own in (twin, real))
        assert not any(o.is_held_out for o in ours) and all(o.is_held_out for o in theirs)
        assert len({origin.digest for origin in ours + theirs}) == (80 if name == "teams" else 2)
        if name != "teams":
            both = codes(twin), codes(real)
            families = [{v["family"] for c in own for v in c["variants"]} for own in both]
            due = (FURTHER, HELD_OUT) if name == "novel" else (PRACTICE, PRACTICE)
            assert families == [*map(set, due)]
            assert not any(code in both[0] for code in both[1]), "even from the same seeds"


def test_an_agent_cannot_take_a_teams_numbering_from_its_own_context():
    def mirror(observations, masks, context):
        return team(observations, masks, context._replace(private_seed=getattr(context, field)))

    track = Track.named(TASK, "teams", 40, True)
    team, track = track.partners[0].policy, track._replace(partners=track.partners[:1])
    for field in ("private_seed", "match_seed"):  # noqa: B007
        assert track.play(TASK, Player(mirror), None).mean() < 2
    assert evaluate(LEADER, team, 40, split="validation").mean_score > 4


def test_fewer_games_are_the_first_of_the_same_matches_and_are_marked(command):
    assert matches_of("teams", Diarist(), 2, True) == matches_of("teams", Diarist(), 5, True)[:2]
    printed = command("benchmark random --practice --games 1").out
    assert "practice tracks" in printed and "PARTIAL: the whole has 400" in printed


def test_the_json_has_the_keys_that_users_rely_on():
    figures = benchmark(["random", "team@n=0"], 2, practice=True)
    assert (figures["protocol"], figures["partial"], figures["games"]) == (1, True, 2)
    assert [result["team"] for result in figures["results"]] == ["team@n=0", "random"]
    for result in figures["results"]:
        assert [track["track"] for track in result["tracks"]] == list(TRACKS)
        assert result["mean_score"] == pytest.approx(
            np.mean([track["mean_score"] for track in result["tracks"]])
        )
        for own in (result, *result["tracks"]):
            assert own["mean_score_ci95"][0] <= own["mean_score"] < own["mean_score_ci95"][1]
            assert own["share"] == pytest.approx(own["mean_score"] / own["reference"])
            by_round = [one["mean_score"] for one in own["by_round"]]
            assert len(by_round) == 5 and np.mean(by_round) == pytest.approx(own["mean_score"])


@pytest.mark.parametrize(
    ("matches", "seeds", "spread"), [(400, 1, 0), (10, 1, 0), (400, 3, 0.3), (400, 5, 0.02)]
)
@pytest.mark.parametrize("level", [0.1, 0.5, 0.93])
def test_the_interval_covers_the_truth(matches, seeds, spread, level):
    """Matches differ in their partners, which all seeds share, and seeds in their skill."""
    rng, covered, widths = np.random.default_rng(0), 0, []
    room = min(level, 1 - level)
    for _ in range(300):
        partners = rng.uniform(-0.6, 0.6, matches)
        skills = rng.normal(0, spread / 5 / 0.5, (seeds, 1)).clip(-0.4, 0.4)
        low, high = estimate(rng.binomial(25, level + room * (partners + skills)) / 5).ci95
        covered += low <= 5 * level <= high
        widths.append(high - low)
    assert covered >= 0.92 * 300
    assert (matches, seeds) != (400, 1) or max(widths) < 0.22


@pytest.mark.slow
def test_seeds_and_members_make_one_entry_and_checkpoints_one_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brief("a", "mappo", LEADER, 500, hyperparameters={"members": 2})
    agents = ["a@member=all", "a@step=all", ["team@n=0", "team@n=1"], "random", "random"]
    results = benchmark(agents, 1, practice=True)["results"]
    assert {result["team"]: result["seeds"] for result in results} == {
        "a@member=all": ["a@member=0", "a@member=1"],
        "a@step=0": ["a@step=0"],
        "a@step=500": ["a@step=500"],
        "team@n=0,team@n=1": ["team@n=0", "team@n=1"],
        "random": ["random"],
        "random #6": ["random #8"],
    }
    for result in results:
        assert np.mean(result["by_seed"]) == pytest.approx(result["mean_score"])


@pytest.mark.parametrize("spec", ["listener@n=all", "team@n=all"])
def test_a_spec_that_stands_for_several_is_one_entry(spec):
    entries = _entries({"mine": spec}, TASK, 1) | _entries(spec, TASK, 1)
    numbers = range(len(entries[spec]))
    assert {name: [seed.name for seed in seeds] for name, seeds in entries.items()} == {
        "mine": [f"mine@n={n}" for n in numbers],
        spec: [spec.replace("all", str(n)) for n in numbers],
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "takes 1 to 256 agents, not 0"),
        ("random --games 401", "from 1 to 400"),
        ("random,random", "enters the benchmark alone"),
        ("team@n=0 team@n=0.0 --seeds-of mine", "copies are not seeds"),
        ("random --record", "record needs out"),
        ("random --check here", "--check takes only the folder"),
        ("--check nowhere", "cannot be read"),
    ],
)
def test_a_bad_request_is_refused_by_cause(command, line, message):
    assert message in command(f"benchmark {line}", 2).err


def test_the_list_shows_the_benchmarks_agents(command):
    printed = command("list").out
    assert all(f"\n{name} " in printed for name in ("generated", "informed", "listener", "team"))


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    benchmark({"mine": ["team@n=0", "team@n=1"]}, 2, record=True, out=folder)
    return folder


@pytest.mark.slow
def test_an_honest_result_is_checked_and_reported(honest, command, tmp_path):
    assert f"Every figure in {honest} follows" in command(f"benchmark --check {honest}").out
    assert check(honest) == json.loads((honest / FILE).read_text())
    assert (honest / "benchmark.png").exists()
    report(shutil.copytree(honest, tmp_path / "copy"))
    assert "mine (2 seeds)" in next(tmp_path.rglob("*.html")).read_text()


@pytest.mark.usefixtures("_no_picture")
def test_a_held_out_agent_on_the_practice_tracks_is_checked_too(tmp_path):
    benchmark("stranger@n=0", 1, practice=True, record=True, out=tmp_path)
    assert check(tmp_path)["practice"]


def changed(data, place, new):
    data = copy.deepcopy(data)
    *parents, key = place
    holder = data
    for parent in parents:
        holder = holder[parent]
    if new is KeyError:
        del holder[key]
    else:
        holder[key] = new(holder[key]) if callable(new) else new
    return data


# After the heading come the first seed's matches with the teams, in the order of their numbers.
@pytest.mark.parametrize(
    ("place", "new", "message"),
    [
        ((1, "scores", 0), lambda score: score + 1, "on teams: match 0: its scores do not follow"),
        ((1, "actions", 0, 0), 200, "match 0: a step is illegal"),
        ((1, "actions", 4), lambda steps: [*steps, 0], "match 0: a step is illegal"),
        ((1, "actions", 0), lambda steps: steps[:-1], "match 0: a step is illegal"),
        ((2, "actions", 0, 0), lambda a: 72 - (a == 72), "not the one that the real partner takes"),
        ((1, "seeds", 3), lambda seed: seed + 1, "its deals are not the protocol's"),
        ((1, "team", 1), "teams #99", "its partner is not the protocol's"),
        ((1, "team", 1), "generated", "must have each of 2 matches once"),
        ((1,), lambda m: m | {"team": m["team"][::-1], "seats": [1]}, "its seat is not"),
        ((1, "seats"), [0, 1], "not of one agent and one partner"),
        ((1, "number"), 1, "must have each of 2 matches once"),
        ((1,), KeyError, "must have each of 2 matches once"),
        ((slice(1, 2),), lambda own: own * 2, "must have each of 2 matches once"),
        ((0, "split"), "validation", "not of the protocol's game, deals and partners"),
        ((0, "held_out"), False, "not of the protocol's game, deals and partners"),
        ((0, "options", "goal"), 3, "not of the protocol's game, deals and partners"),
    ],
)
def test_a_forged_recording_is_refused(honest, tmp_path, command, place, new, message):
    path = shutil.copytree(honest, tmp_path / "forged") / recordings.FILE
    lines = [json.loads(line) for line in bz2.decompress(path.read_bytes()).splitlines()]
    lines[1:3] = sorted(lines[1:3], key=lambda match: match["number"])
    path.write_bytes(bz2.compress("\n".join(map(json.dumps, changed(lines, place, new))).encode()))
    assert message in command("benchmark --check forged", 2).err


@pytest.mark.parametrize(
    ("place", "new", "message"),
    [
        (("results", 0, "mean_score"), 4.5, "results[0].mean_score = 4.5, but the games give"),
        slow(("results", 0, "tracks", 2, "mean_score_ci95", 0), 0.123, "ci95[0] = 0.123"),
        slow(("results", 0, "tracks", 1, "reference"), 1.0, "tracks[1].reference = 1.0"),
        slow(("results", 0, "by_seed", 0), lambda _: 10**400, "by_seed[0]"),
        slow(("results", 0, "award"), "best", "award = 'best'"),
        (("results", 0, "seeds", 1), KeyError, "matches of team@n=1 on contextual that no result"),
        (("results", 0, "seeds"), [], "results.0.seeds"),
        (("results", 0, "seeds"), [[]], "results.0.seeds.0"),
        (("results", 0, "reference"), lambda _: 10**400, "damaged"),
        (("results", 0, "tracks"), KeyError, "damaged"),
        (("results",), [], "damaged"),
        slow(("partial",), False, "partial = False"),
        (("games",), 400, "must have each of 400 matches once"),
        (("practice",), True, "not of the protocol's game, deals and partners"),
        (("practice",), 10**15, "practice: Input should be a valid boolean"),
        (("protocol",), 2, "protocol: Input should be 1"),
    ],
)
def test_forged_or_damaged_figures_are_refused(honest, tmp_path, command, place, new, message):
    path = shutil.copytree(honest, tmp_path / "forged") / FILE
    path.write_text(json.dumps(changed(json.loads(path.read_text()), place, new)))
    assert message in command("benchmark --check forged", 2).err


@pytest.mark.parametrize("name", [FILE, recordings.FILE])
def test_a_file_that_is_cut_or_missing_is_refused(honest, tmp_path, command, name):
    path = shutil.copytree(honest, tmp_path / "cut") / name
    path.write_bytes(path.read_bytes()[:-20])
    assert "cut short" in command("benchmark --check cut", 2).err
    path.unlink()
    assert name in command("benchmark --check cut", 2).err
