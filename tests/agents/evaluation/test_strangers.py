"""The strangers' test: its protocol, its intervals and its files."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from playing import FAIRY, FAIRY_MINI, LEADER, SILENT, TESTS
from scipy import stats

from coop_agents import crossplay, evaluate, from_text, strangers
from coop_agents.evaluation.statistics import crossed_interval, score_difference


@pytest.mark.parametrize(
    ("practice", "spec", "split"), [(False, "stranger", "test"), (True, "practice", "validation")]
)
def test_an_agent_plays_each_partner_in_both_seats_on_the_same_deals(practice, spec, split):
    found = strangers(SILENT, "scripted", 20, practice=practice)
    (result,) = found["results"]
    assert (found["split"], found["version"], len(result["partners"])) == (split, 1, 12)
    for number in (0, 5, 11):
        team, partner = ["scripted", f"{spec}@n={number}"], result["partners"][number]
        seatings = [evaluate(SILENT, seats, 20, split=split) for seats in (team, team[::-1])]
        for figure in ("mean_score", "win_rate"):
            assert partner[figure] == pytest.approx(np.mean([getattr(r, figure) for r in seatings]))
        assert partner["share"] == pytest.approx(partner["mean_score"] / partner["reference"])
    for figure, interval in (
        ("mean_score", "mean_score_ci95"),
        ("win_rate", "ci95"),
        ("share", "share_ci95"),
    ):
        assert result[figure] == pytest.approx(np.mean([p[figure] for p in result["partners"]]))
        assert result[interval][0] <= result[figure] < result[interval][1]


def test_adaptive_beats_a_self_play_team_by_half_a_tile_on_the_practice_set():
    agents = {"self-play": "pretrained", "best": "adaptive@version=1"}
    best, other = strangers(LEADER, agents, 30, practice=True)["results"]
    assert (best["team"], best["versions"]) == ("best", {"best": 1})
    assert other["difference"] == pytest.approx(other["mean_score"] - best["mean_score"])
    (low, high), (wider_low, wider_high) = (
        other[f"difference{kind}_ci95"] for kind in ("", "_across_partners")
    )
    assert other["difference"] < -0.5 and wider_low < low < other["difference"] < high < wider_high


def alike(rng):
    return rng.normal(2.2, 0.4, 12), 2.2


def two_camps(rng):
    return rng.choice([0.8, 4.2], 12), 2.5


def a_rare_match(rng):
    return np.where(rng.random(12) < 1 / 12, 4.2, 0.8), 0.8 + 3.4 / 12


def a_rare_clash(rng):
    return np.where(rng.random(12) < 1 / 12, 0.4, 3.4), 3.4 - 3 / 12


@pytest.mark.parametrize("population", [alike, two_camps, a_rare_match, a_rare_clash])
@pytest.mark.parametrize("deals", [5, 200])
def test_the_interval_across_partners_covers_the_mean_over_all_partners_and_deals(
    population, deals
):
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(1000):
        skills, truth = population(rng)
        scores = skills[:, None] + rng.normal(0, 0.6, deals) + rng.normal(0, 0.8, (12, deals))
        low, high = crossed_interval(scores, 0.0, 4.2)
        covered += low <= truth <= high
        widths.append(high - low)
    assert covered >= 950 and np.mean(widths) < 2.8


def test_the_interval_across_partners_covers_nine_times_in_ten_in_the_worst_case_known():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(2000):
        skills = np.where(rng.random(12) < 1 / 6, 4.2, 0.8)
        scores = skills[:, None] + rng.normal(0, 0.6, 200) + rng.normal(0, 0.8, (12, 200))
        low, high = crossed_interval(scores, 0.0, 4.2)
        covered += low <= 0.8 + 3.4 / 6 <= high
    assert round(covered / 20) == 90


def test_the_interval_of_a_difference_allows_for_a_code_that_only_one_agent_shares():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        skills, steady = a_rare_match(rng)
        differences = (skills - steady)[:, None] + rng.normal(0, 1.1, (12, 200))
        low, high = crossed_interval(differences, -4.2, 4.2)
        covered += low <= 0 <= high
    assert covered >= 950


def test_the_command_writes_json_csv_and_a_plot_and_never_overwrites(command):
    line = f"strangers {SILENT} random scripted --games 5 --out out"
    assert "held-out partners, version 1" in command(line).out
    saved = json.loads(Path("out/strangers.json").read_text())
    assert saved == json.loads(command(line.replace("--out out", "--json")).out)
    assert [result["team"] for result in saved["results"]] == ["scripted", "random"]
    rows = list(csv.DictReader(Path("out/strangers.csv").read_text().splitlines()))
    assert len(rows) == 26 and (rows[12]["partner"], rows[12]["version"]) == ("all", "1")
    assert float(rows[12]["mean_score"]) == saved["results"][0]["mean_score"]
    assert Path("out/strangers.png").read_bytes().startswith(b"\x89PNG")
    assert "out" in command(line, status=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{FAIRY} random", f"one for each of {LEADER}, {SILENT}"),
        (f"{LEADER} random --set players=3", f"one for each of {LEADER}, {SILENT}"),
        (f"{LEADER} random --set words=4", "the id's own options"),
        (f"{LEADER} random,scripted", "is a team"),
        (f"{LEADER} random --games 0", "games must be"),
        (f"{LEADER} random --games 2M", "games must be"),
    ],
)
def test_a_test_that_cannot_be_taken_is_refused_before_anything_is_written(
    command, arguments, message
):
    assert message in command(f"strangers {arguments} --out out", status=2).err
    assert not Path("out").exists()


def test_a_language_model_can_take_it_and_its_invalid_replies_are_counted():
    agent = from_text(lambda prompt: "I pass.", SILENT, retries=0)
    (result,) = strangers(SILENT, agent, 1, practice=True)["results"]
    assert result["counts"]["invalid replies"] == result["counts"]["replies"] > 24


@pytest.mark.parametrize("matches", [3, 10, 100])
@pytest.mark.parametrize(("games", "luck_of_deal"), [(24, 0.0), (24, 0.8), (4, 0.8)])
def test_a_difference_covers_and_is_not_twice_as_wide_as_a_paired_t_interval(
    matches, games, luck_of_deal
):
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(400):
        luck = rng.normal(0, luck_of_deal, (2, matches, 1))
        one, other = rng.binomial(5, 1 / (1 + np.exp(-luck)), (2, matches, games)).mean(2)
        low, high = score_difference(one, other, 5, games).ci95
        covered += low <= 0 <= high
        widths.append([high - low, 2 * stats.t.ppf(0.975, matches - 1) * stats.sem(one - other)])
    ours, paired_t = np.mean(widths, 0)
    assert covered >= 0.93 * 400 and ours < 1.6 * paired_t


def test_the_one_interval_that_leads_narrows_with_the_matches():
    few, many = (
        strangers(SILENT, "scripted", games, match=2, practice=True)["results"][0]
        for games in (10, 100)
    )
    for key in ("mean_score_ci95", "share_ci95", "gain_ci95"):
        assert np.ptp(many["by_round"][1][key]) < 0.5 * np.ptp(few["by_round"][1][key])
    assert few["by_round"][1]["gain_ci95"] == few["by_round"][1]["gain_on_set_ci95"]


def test_given_partners_learn_nothing_over_a_match_unless_that_is_asked_for_and_said(command):
    line = f"strangers {LEADER} scripted --partners adaptive adaptive@written=false --practice"
    line += " --match 3 --games 12"
    afresh, kept = (
        json.loads(command(line + more).out) for more in (" --json", " --partners-remember --json")
    )
    gains = [found["results"][0]["by_round"][2]["gain_ci95"] for found in (afresh, kept)]
    assert gains[0][0] < 0 < gains[0][1] and gains[0] != gains[1]
    assert afresh["results"][0]["by_round"][0] == kept["results"][0]["by_round"][0] | {
        key: afresh["results"][0]["by_round"][0][key]
        for key in ("share", "share_ci95", "mean_score_across_partners_ci95")
    }
    assert (afresh["partners_remember"], kept["partners_remember"]) == (False, True)
    assert "a gain may be theirs" in command(f"{line} --games 1 --partners-remember").out
    assert (
        "only partners of your own"
        in command(f"strangers {LEADER} random --partners-remember", 2).err
    )


def test_a_reference_is_measured_under_the_results_own_protocol_and_options():
    found = strangers(
        LEADER, "adaptive", 2, match=2, practice=True, partners=["adaptive", "scripted"]
    )
    assert found["results"][0]["partners"][0]["share"] == 1
    shipped, given = (
        strangers(LEADER, "scripted", 5, practice=True, partners=partners, word_noise=1)["results"][
            0
        ]
        for partners in (None, "practice@n=all")
    )
    assert (shipped["mean_score"], shipped["share"]) == (given["mean_score"], given["share"])
    digests = [[partner["digest"] for partner in one["partners"]] for one in (shipped, given)]
    assert digests[0] == digests[1] and len(set(digests[0])) == 12


def test_a_spec_that_stands_for_several_does_so_in_every_list(command):
    assert len(crossplay(SILENT, ["practice@n=all"], 1)["agents"]) == 12
    assert (
        len(json.loads(command(f"eval {SILENT} practice@n=all --games 1 --json").out)["results"])
        == 12
    )
    found = strangers(SILENT, "random", 1, partners=["stranger@n=0", "stranger@n=1"])
    assert [one["partner"] for one in found["results"][0]["partners"]] == [
        "stranger@n=0",
        "stranger@n=1",
    ]


def test_an_agent_that_was_built_from_its_partners_is_said_to_be(command):
    assert "practice partners" in command(f"strangers {LEADER} adaptive --games 1").out


def test_a_reference_is_never_raised_and_nothing_is_a_share_of_zero(command):
    (weak,) = strangers(FAIRY_MINI, "random", 50, partners=["scripted", "random"])["results"]
    assert weak["partners"][1]["reference"] < 1
    assert weak["partners"][1]["share"] == pytest.approx(1, abs=0.3)
    command(f"strangers {LEADER} scripted --partners scripted random --games 1 --out out")
    (result,) = json.loads(Path("out/strangers.json").read_text())["results"]
    good, idle = result["partners"]
    assert (idle["reference"], idle["share"], result["share"]) == (0, None, good["share"])
    command(f"strangers {LEADER} scripted --partners random random --games 1 --out none")
    assert json.loads(Path("none/strangers.json").read_text())["results"][0]["share"] is None
    assert command("report out none").out.count("With all partners") == 2


def mute(env):
    return from_text(lambda prompt: "?", env)


def test_what_is_true_of_a_partner_is_not_said_of_the_agent(command):
    line = f"strangers {LEADER} adaptive --partners adaptive {__name__}:mute --match 2 --games 1"
    remarks = [one for one in command(line).out.splitlines() if "memory" in one or "repl" in one]
    assert len(remarks) > 1 and all(one.startswith("the partner ") for one in remarks)


def test_a_partner_that_starts_its_memory_only_in_round_0_can_play_afresh():
    memories = {}

    def partner(observations, masks, context):
        for match, first, round in zip(context.match, context.first, context.round, strict=True):
            if first and round == 0:
                memories[match] = []
            memories.get(match).append(round)
        return masks.argmax(1)

    strangers(FAIRY_MINI, "random", 2, match=2, partners=[partner, "random"])
    assert any(memories.values())


def test_a_spec_that_stands_for_several_does_so_for_coop_solve_too(command):
    run = TESTS / "format1/sweep/results" / FAIRY_MINI / "solo/seed0"
    found = json.loads(command(f"solve {FAIRY_MINI} {run}@member=all --games 2 --json").out)
    assert [result["team"] for result in found["results"]] == [f"{run}@member=0"]
