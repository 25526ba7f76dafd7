import csv
import itertools
import json
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import special, stats

from coop_agents import report
from coop_agents.cli import main
from coop_agents.console.tables import as_csv, latex, markdown
from coop_agents.evaluation.statistics import wilson
from coop_agents.policies.search.solver import known_optimum
from coop_agents.store.packing import pack_wins
from coop_agents.studies.report import statistics
from coop_agents.studies.report.collect import Found
from coop_agents.studies.report.page import make_tables
from coop_agents.studies.report.statistics import Sample
from coop_agents.studies.report.summary import summarise
from coop_envs.core.task import make_task

ID = "FairyGarden-v0"
GAMES = 200


def write(path, **data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": 1, **data}))


def add_evaluation(path, task, name, rate):
    won = np.arange(GAMES) < round(rate * GAMES)
    about = {"task": task, "name": name, "id": ID, "options": {}, "split": "test", "seed": 0}
    write(path, **about, games=GAMES, wins=int(won.sum()), won=pack_wins(won))


def add_run(folder, seed, rate, task=None, setting=None, players=2, **hyperparameters):
    """Only the small files of a run; of a study's run if it has a task and a setting."""
    about = {"id": ID, "options": make_task(ID, {"players": players}).options, "seed": seed}
    about |= {"hyperparameters": {"gamma": 1.0} | hyperparameters, "partners": []}
    if task is not None:
        about["study"] = {"task": task, "setting": setting, "partners": []}
        add_evaluation(folder / "evaluation.json", task, setting, rate)
    wins = round(rate * GAMES)
    played = {"team": "trained", "games": GAMES, "wins": wins, "win_rate": rate, "mean_score": 1.0}
    played["ci95"] = wilson(wins, GAMES)
    result = played | {"steps": 2000, "seconds": 1.0, "random": played}
    write(folder / "run.json", **about, result=result)
    header = "steps,win_rate,mean_score,training_games,training_win_rate"
    (folder / "curve.csv").write_text(f"{header}\n0,0,0,0,0\n2000,{rate},1,9,0.5\n")


@pytest.fixture
def sweep(tmp_path):
    folder = tmp_path / "sweep"
    write(folder / "sweep.json", study="demo", tasks=["b", "a"], teams=["scripted", "slow", "fast"])
    write(folder / "a/optimum.json", task="a", id=ID, options={}, value=0.95)
    for task, shift in (("a", 0.1), ("b", 0.0)):
        add_evaluation(folder / task / "baselines/scripted.json", task, "scripted", 0.4)
        for seed, rate in enumerate((0.0, 0.5, 0.6, 0.7, 0.8)):
            add_run(folder / task / f"fast/seed{seed}", seed, rate + shift, task, "fast")
        for seed, rate in enumerate((0.3, 0.5)):
            add_run(folder / task / f"slow/seed{seed}", seed, rate + shift, task, "slow")
    return folder


def sizes_of(task):
    return {team.name: len(team.entries) for team in task.teams}


def teams_of(task):
    return {team["name"]: team for team in task["teams"]}


def test_runs_are_grouped_and_summed_up_in_the_order_of_their_study(sweep):
    summary = summarise(Found([sweep]))
    b, a = summary["tasks"]
    assert (b["task"], list(teams_of(b)), a["optimum"]) == ("b", ["scripted", "slow", "fast"], 0.95)
    fast = teams_of(b)["fast"]
    assert (fast["mean"]["value"], fast["iqm"]["value"], fast["steps"]) == (0.52, 0.6, 2000)
    assert [fast["curve"][key][-1] for key in ("steps", "mean", "lowest", "highest")] == [
        2000,
        0.52,
        0.0,
        0.8,
    ]
    assert teams_of(b)["scripted"]["mean"]["ci95"] == pytest.approx(wilson(80, GAMES))
    first = b["comparisons"][0]
    assert (first["team"], first["other"]) == ("fast", "slow")
    assert (first["difference"]["value"], first["improvement"]["value"]) == (0.12, 0.75)
    assert teams_of(summary["across_tasks"])["fast"]["mean"]["value"] == 0.57
    (warning,) = summary["warnings"]
    assert warning.startswith("too few seeds (2; use 5 or more) for slow:")


def test_runs_outside_a_study_are_grouped_by_all_but_their_seed(tmp_path):
    for number, (seed, gamma, players) in enumerate([(0, 1, 2), (1, 1, 2), (0, 0.9, 2), (0, 1, 3)]):
        add_run(tmp_path / str(number), seed, 0.5, players=players, gamma=gamma)
    two, three = Found([tmp_path]).tasks
    assert sizes_of(two) == {
        "ppo gamma=1": 2,
        "ppo gamma=0.9": 1,
    }
    assert (two.name, three.name) == (ID, f"{ID} players=3")
    (alone,) = summarise(Found([tmp_path / "3"]))["tasks"][0]["teams"]
    assert (alone["name"], alone["split"], alone["iqm"]["ci95"]) == ("ppo", "validation", None)


def test_no_run_counts_twice_and_unlike_runs_are_never_pooled(sweep, tmp_path):
    other = tmp_path / "other"
    shutil.copytree(sweep / "a/fast/seed0", other / "copy")
    add_run(other / "changed", 9, 0.5, "a", "fast", gamma=0.5)
    add_run(other / "running", 8, 0.5, "a", "fast")
    about = json.loads((other / "running/run.json").read_text())
    write(other / "running/run.json", **about | {"result": None})
    found = Found([sweep, sweep / "a", other])
    sizes = sizes_of(found.tasks[1])
    assert sizes == {"scripted": 1, "slow": 2, "fast": 5, "fast (2)": 1}
    assert re.fullmatch(r".*is not finished.*repeats.*listed apart.*", " ".join(found.notes))


def test_namesakes_of_two_studies_are_pooled_across_tasks_only_if_they_share_their_learner(
    tmp_path,
):
    for study in "ab":
        add_run(tmp_path / study / "task/mine/seed0", 0, 0.5, study, "mine")
    assert summarise(Found([tmp_path]))["across_tasks"]["tasks"] == 2
    path = tmp_path / "b/task/mine/seed0/run.json"
    write(path, **json.loads(path.read_text()) | {"algo": "dqn"})
    assert summarise(Found([tmp_path]))["across_tasks"] is None


def test_an_optimum_that_ships_is_shown_for_its_own_task_alone(tmp_path):
    for players in (2, 3):
        path = tmp_path / f"{players}/baselines/random.json"
        add_evaluation(path, f"{players} players", "random", 0.1)
        task = {"id": "FrostyParade-v0", "options": {"players": players, "goal": 7}}
        write(path, **json.loads(path.read_text()) | task)
    two, three = Found([tmp_path]).tasks
    assert two.optimum == known_optimum(make_task("FrostyParade-v0", {"goal": 7})) > 0.5
    assert three.optimum is None


def test_results_are_found_whatever_they_are_called(tmp_path):
    add_evaluation(tmp_path / "a/baselines/run.json", "a", "run", 0.1)
    add_run(tmp_path / "baselines", 0, 0.5, "a", "ppo")
    assert list(sizes_of(Found([tmp_path]).tasks[0])) == ["run", "ppo"]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("a/fast/seed0/evaluation.json", {"format": 4}, "format 4 is newer"),
        ("a/fast/seed0/run.json", {"result": {}}, "damaged"),
        ("a/baselines/scripted.json", {"wins": 3}, "damaged"),
        ("a/optimum.json", {"value": None}, "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name(sweep, file, change, message):
    write(sweep / file, **json.loads((sweep / file).read_text()) | change)
    with pytest.raises(ValueError, match=f"{file}: {message}"):
        Found([sweep])


def test_a_folder_without_results_is_a_mistake(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(tmp_path)])
    assert "no finished runs or baselines" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_report_needs_no_torch_or_dask_and_is_the_same_every_time(sweep, tmp_path):
    code = "import sys; from coop_agents.cli import app; app(standalone_mode=False); "
    code += "assert not {'torch', 'dask'} & sys.modules.keys()"
    command = [sys.executable, "-c", code, "report", sweep, "--json"]
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    assert json.loads(printed) == report(sweep, tmp_path / "again")
    first, second = (
        {path.name: path.read_bytes() for path in folder.iterdir()}
        for folder in (sweep / "report", tmp_path / "again")
    )
    assert first == second
    assert {"index.html", "curves.png", "curves-a.png", "results.tex"} < first.keys()


def test_the_overview_has_a_row_a_task_and_a_column_a_team(sweep):
    table = make_tables(summarise(Found([sweep])))["overview"]
    header, _, b, a = markdown(table).splitlines()
    assert header == "| task | scripted | slow | fast | optimum |"
    assert b.startswith("| b | 0.400 [0.335, 0.469] | 0.400 [") and a.endswith("] | 0.950 |")
    row = next(csv.DictReader(as_csv(table).splitlines()))
    assert float(row["fast low"]) < float(row["fast"]) == 0.52 < float(row["fast high"])
    assert (row["task"], row["optimum"]) == ("b", "")


def test_names_stay_text_and_the_page_loads_nothing(tmp_path):
    task, name = "../../up$^$", r"=1+1 <script>x</script> | \input{a} & 5% $\bad$"
    add_run(tmp_path / "run", 0, 0.5, task, name)
    summary = report(tmp_path / "run", out := tmp_path / "deep/er/report")
    assert {path.parent for path in tmp_path.rglob("*.png")} == {out}
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((out / "index.html").read_text())
    assert name in texts and "script" not in dict(tags)
    links = [value for _, given in tags for key, value in given.items() if key in ("src", "href")]
    assert {link[:15] for link in links} == {"data:image/png;"}
    table = make_tables(summary)["overview"]
    assert next(csv.reader(as_csv(table).splitlines()))[1] == f"'{name}"
    assert r"\textbackslash{}input\{a\} \& 5\% \$" in latex(table)
    assert r"\<script\>x\</script\> \| \\input" in markdown(table)


def test_no_control_character_of_a_name_reaches_a_file_or_the_terminal(tmp_path, command):
    add_run(tmp_path / "\x1b[2Jrun", 0, 0.5, "\x1b[31mtask", "\x1b]0;name\x07\u202e")
    add_run(tmp_path / "\x1b[2Jtwin", 0, 0.5, "\x1b[31mtask", "\x1b]0;name\x07\u202e")
    printed = command("report . --out report")
    files = [path for path in (tmp_path / "report").iterdir() if path.suffix != ".png"]
    for text in (printed.out, printed.err, *(path.read_text() for path in files)):
        assert not re.search("[\x1b\x07\u202e]", text)


@pytest.mark.parametrize(("rate", "figure"), [(0.05, "mean score"), (0.5, "win rate")])
def test_scores_lead_where_wins_are_rare(tmp_path, rate, figure):
    add_run(tmp_path / "run", 0, rate)
    tables = make_tables(summarise(Found([tmp_path])))
    assert tables["results"].header[2] == figure
    assert tables["overview"].rows[0][-1].value == {"mean score": 1.0, "win rate": rate}[figure]


def test_a_report_replaces_an_earlier_report_and_nothing_else(tmp_path):
    out = tmp_path / "report"
    add_run(tmp_path / "old", 0, 0.5, "old", "ppo")
    add_evaluation(tmp_path / "new/baselines/random.json", "new", "random", 0.1)
    report(tmp_path / "old", out)
    (out / "mine.png").write_text("mine")
    report(tmp_path / "new", out)
    assert [path.name for path in out.glob("*.png")] == ["mine.png"]
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ValueError, match=r"index\.html is not from a report"):
        report(tmp_path / "new", tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def simulated(rng, seeds, seed_sd, games=2000):
    """Wins of runs whose true mean is 0.5: some seeds are better, and some deals are easier."""
    chances = special.expit(rng.normal(0, seed_sd, (seeds, 1)) + rng.normal(0, 2, games))
    return rng.random((seeds, games)) < chances


def coverage(statistic, seeds, tasks, seed_sd, trials):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(trials):
        samples = [Sample.of(simulated(rng, seeds, seed_sd)) for _ in range(tasks)]
        low, high = statistics.bootstrap(statistic, samples, resamples=1000).ci95
        covered += low <= 0.5 <= high
    return covered / trials


@pytest.mark.parametrize(
    "statistic",
    [statistics.mean, pytest.param(statistics.interquartile_mean, marks=pytest.mark.slow)],
)
@pytest.mark.parametrize(("seeds", "tasks", "seed_sd"), [(5, 1, 0.5), (5, 1, 0.0), (3, 3, 0.5)])
def test_bootstrap_intervals_cover_the_truth(statistic, seeds, tasks, seed_sd):
    assert 0.91 <= coverage(statistic, seeds, tasks, seed_sd, trials=400) <= 0.99


def test_seeds_are_resampled_within_their_task():
    samples = [Sample(rate + np.linspace(-0.01, 0.01, 5), 10**6) for rate in (0.1, 0.9)]
    low, high = statistics.bootstrap(statistics.mean, samples).ci95
    assert 0.49 < low < 0.5 < high < 0.51


def test_runs_that_win_nothing_still_get_an_interval():
    sample = Sample.of(np.zeros((5, 100), bool))
    assert statistics.bootstrap(statistics.mean, [sample]).ci95 == wilson(0, 500)


def test_the_spread_from_seeds_is_told_from_that_of_deals():
    rng = np.random.default_rng(0)
    chances = rng.normal(0.5, 0.03, (400, 1)) + rng.choice([-0.3, 0.3], 400)
    spread = statistics.spread(Sample.of(rng.random(chances.shape) < chances))
    assert np.sqrt(spread) == pytest.approx([0.03, 0.5 / 20, 0.3 / 20], rel=0.1)


def test_the_probability_of_improvement_is_mann_whitneys_and_never_certain():
    one, other = (Sample(np.array(rates), 100) for rates in ([0.2, 0.5, 0.7], [0.1, 0.5]))
    expected = stats.mannwhitneyu(one.rates, other.rates).statistic / 6
    assert statistics.improvement([(one, other)]).value == pytest.approx(expected)
    value, (low, _) = statistics.improvement(
        [(Sample(one.rates + 0.3, 100), Sample(one.rates / 9, 9))]
    )
    assert value == 1 and low < 0.5


@pytest.mark.parametrize("seed_sd", [0.0, 0.5])
def test_paired_differences_cover_the_truth(seed_sd):
    rng = np.random.default_rng(2)
    studies = (simulated(rng, 10, seed_sd) for _ in range(400))
    intervals = [statistics.difference(won[:5], won[5:]).ci95 for won in studies]
    assert 0.92 <= np.mean([low <= 0 <= high for low, high in intervals]) <= 0.99


def test_intervals_of_mean_scores_cover_the_truth():
    rng, covered = np.random.default_rng(3), 0
    for _ in range(300):
        scores = rng.binomial(5, special.expit(rng.normal(0, 0.2, (5, 1)) + rng.normal(0, 1, 500)))
        estimate = statistics.bootstrap(statistics.mean, [Sample.of(scores / 5, True)], 1000)
        low, high = estimate.data(5)["ci95"]
        covered += low <= 2.5 <= high
    assert 0.92 <= covered / 300 <= 0.99


def test_scores_that_hardly_vary_get_a_narrower_interval_than_wins_would():
    rng, covered = np.random.default_rng(4), 0
    for _ in range(200):
        sample = Sample.of(rng.normal(0.3, 0.05, (5, 50)), are_scores=True)
        low, high = statistics.bootstrap(statistics.mean, [sample], 500).ci95
        covered += low <= 0.3 <= high
        assert high - low < 0.06  # Wilson's is 0.11 wide
    assert covered / 200 >= 0.93


def teams_of_graded_skill(rng, seeds):
    """Chances of each pair of seeds: 0.7 for a seed alone and 0.5 for two, on average."""
    skill, fit = rng.normal(0, 0.03, seeds), rng.normal(0, 0.03, (seeds, seeds))
    return 0.5 + np.add.outer(skill, skill) + fit + 0.2 * np.eye(seeds), 0.5


def teams_with_one_of_some_codes(codes):
    def chances(rng, seeds):
        code = rng.integers(codes, size=seeds)
        return np.where(np.equal.outer(code, code), 0.7, 0.1), 0.1 + 0.6 / codes

    return chances


def cross_play_coverage(teams, seeds, trials, games=500):
    rng, covered = np.random.default_rng(4), np.zeros(2)
    for _ in range(trials):
        (chances, truth), ease = teams(rng, seeds), rng.uniform(-0.1, 0.1, games)
        won = rng.random((seeds, seeds, games)) < chances[..., None] + ease
        pairs = {pair: won[pair] for pair in itertools.combinations(range(seeds), 2)}
        mixed, gap = statistics.cross_play(won.diagonal().T, pairs)
        checks = ((mixed.ci95, truth), (gap.ci95, 0.7 - truth))
        covered += [low <= value <= high for (low, high), value in checks]
    return covered / trials


@pytest.mark.parametrize("seeds", [5, 10])
@pytest.mark.parametrize(
    "teams",
    [teams_of_graded_skill, *map(teams_with_one_of_some_codes, (2, 3, 12))],
)
def test_cross_play_intervals_cover_the_truth_over_seeds(teams, seeds):
    # With two codes, five seeds all agree one time in 16, and then nothing shows the other code.
    assert cross_play_coverage(teams, seeds, trials=300).min() >= 0.9
