"""What a report of runs and studies shows, beside the files of every report (`console/page.py`).

overview.md, .tex, .csv      a row for each task and set of partners; a column for each team
results.*, comparisons.*     the statistics of each team, and of pairs of teams
crossplay.*, rounds.*        those of cross-play, and of each round of a match
curves.png, curves-TASK.png  learning curves of the first 24 tasks, and of each
partners-TASK.png            scores in self-play, in cross-play and with a set of partners
rounds-TASK.png              scores in each round
benchmark.*                  the benchmark; `practice-` or `partialN-` comes before other matches
N-NAME.*                     the tables and pictures of the Nth command's `--out` folder
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...console.figures import label, plot_points, plot_rounds
from ...console.page import Page, Part, Picture, table_files
from ...console.tables import Number, Table
from ...evaluation import benchmark
from ...store.study_folder import digest, file_name
from .collect import CommandResult
from .curves import MAX_CURVES, MAX_PANELS, plot_curves

ALL_TASKS = "all tasks"
FIGURES = {"win_rate": "win rate", "mean_score": "mean score"}
_MAX_POINTS = 24  # teams, in the picture of partners
_TITLES = {
    "results": "Each team with itself. IQM and sd are of the win rate",
    "crossplay": "With other partners",
    "rounds": "Mean score in each game of a match",
    "comparisons": "Paired differences: of win rates in self-play, unless a column says otherwise",
}
_INTRODUCTION = (
    "Win rates or, where wins are rare, mean scores. Each team plays with itself, unless a row "
    "names its partners. Brackets hold 95% intervals."
)

Row = dict[str, Any]  # by the column's name


def make_tables(summary: Mapping[str, Any]) -> dict[str, Table]:
    """Each with the rows of all tasks."""
    tasks = parts = summary["tasks"]
    if summary["across_tasks"] is not None:
        across = summary["across_tasks"] | {"task": ALL_TASKS, "optimum": None, "leads": "win_rate"}
        parts = [*tasks, across]
    rows: dict[str, Iterable[Row]] = {
        "results": (_result(part, team) for part in parts for team in _with_optimum(part)),
        "crossplay": (row for task in tasks for row in _with_others(task)),
        "rounds": (row for task in tasks for row in _rounds(task)),
        "comparisons": (row for part in parts for row in _comparisons(part)),
    }
    tables = [_overview(tasks), *(Table.of(_TITLES[name], rows[name], name) for name in rows)]
    return {
        table.name: table._replace(rows=[[_cell(cell) for cell in row] for row in table.rows])
        for table in tables
        if table.rows
    }


def make_page(summary: Mapping[str, Any], commands: Sequence[CommandResult]) -> Page:
    tasks, tables = summary["tasks"], make_tables(summary)
    files = table_files(tables.values())
    trained = [task for task in tasks if any("curve" in team for team in task["teams"])]
    sections: list[tuple[str, list[Part]]] = []
    if tasks:
        shows = "Learning curves of all tasks" if 1 < len(trained) <= MAX_PANELS else ""
        curves = [Picture("curves.png", shows, partial(plot_curves, trained, trained))]
        sections.append(("", [_INTRODUCTION, tables.pop("overview"), *(curves if trained else ())]))
    if summary["across_tasks"]:
        sections.append((ALL_TASKS, [_of_task(table, ALL_TASKS) for table in tables.values()]))
    uses = Counter(file_name(task["task"]).casefold() for task in tasks)
    for task in tasks:
        name = file_name(task["task"])
        if uses[name.casefold()] > 1:  # some file systems take such names for one
            name += f"-{digest(task['task'])}"
        own = [*_benchmarks(task), *(_of_task(table, task["task"]) for table in tables.values())]
        sections.append((task["task"], [*own, *_given_sets(task), *_pictures(task, name, trained)]))
    for number, command in enumerate(commands, 1):
        sections.append((command.file, [_prefixed(part, f"{number}-") for part in command.parts]))
    glossary = Path(__file__).with_name("glossary.html").read_text("utf-8") if tasks else ""
    return Page(summary["title"], sections, summary["warnings"], glossary, files)


def _cell(figure: Any) -> Any:
    return Number(**figure) if isinstance(figure, dict) else figure


def _of_task(table: Table, task: str) -> Table:
    """That task's rows, without the columns that are then empty."""
    rows = [row for row in table.rows if row[0] == task]
    kept = [i for i in range(1, len(table.header)) if any(row[i] is not None for row in rows)]
    header = [table.header[i] for i in kept]
    return Table(table.title, header, [[row[i] for i in kept] for row in rows])


def _prefixed(part: Part, prefix: str) -> Part:
    """The part with this before its file's name, to tell it from another result's."""
    if isinstance(part, Picture):
        return part._replace(file=prefix + part.file)
    return part._replace(name=prefix + part.name) if isinstance(part, Table) else part


def _benchmarks(task: Mapping[str, Any]) -> Iterator[Part]:
    for figures in task["benchmarks"]:
        yield from (_prefixed(part, _matches(figures)) for part in benchmark.parts(figures))


def _matches(figures: Mapping[str, Any]) -> str:
    """What sets these matches apart from the whole benchmark's."""
    return "practice-" * figures["practice"] + f"partial{figures['games']}-" * figures["partial"]


def _pictures(task: Mapping[str, Any], name: str, trained: list[Any]) -> Iterator[Picture]:
    title, teams = label(task["task"], 60), task["teams"]
    mixing = [t for t in teams if "strangers" in t or t.get("cross_play", {}).get("mean_score")]
    if mixing := mixing[:_MAX_POINTS]:
        scores = Table.of("", map(_scores_by_partner, mixing))
        series = list(zip(scores.header, zip(*scores.rows, strict=True), strict=True))
        plot = partial(plot_points, title, "mean score", [team["name"] for team in mixing], series)
        yield Picture(f"partners-{name}.png", "Scores by kind of partner", plot)
    curves = [
        (f"{team['name']}, {partners_name(met)}", [_cell(r["mean_score"]) for r in met["by_round"]])
        for team in teams
        if "by_round" in (met := team.get("strangers", {}))
    ]
    if curves:
        plot = partial(plot_rounds, title, curves[:MAX_CURVES])
        yield Picture(f"rounds-{name}.png", "Scores by round", plot)
    if task in trained:
        plot = partial(plot_curves, [task], trained)
        yield Picture(f"curves-{name}.png", "Learning curves", plot)


def _scores_by_partner(team: Mapping[str, Any]) -> Row:
    scores = {"self-play": team["mean_score"]}
    scores["cross-play"] = team.get("cross_play", {}).get("mean_score")
    if met := team.get("strangers"):
        scores[partners_name(met)] = met["mean_score"]
    return {partners: _cell(score) for partners, score in scores.items() if score}


def partners_name(met: Mapping[str, Any]) -> str:
    matches = f", matches of {met['match']}" if met["match"] > 1 else ""
    if met["set"] == "given":
        content = sorted(partner["digest"] or partner["name"] for partner in met["partners"])
        return f"given partners {digest(content)[:6]}{matches}"
    who = "strangers" if met["set"] == "held-out" else "practice partners"
    return f"{who}, version {met['version']}{matches}"


def _given_sets(task: Mapping[str, Any]) -> list[str]:
    tests = [team["strangers"] for team in task["teams"] if "strangers" in team]
    sets = {partners_name(met): met["partners"] for met in tests if met["set"] == "given"}
    return [f"The {name}: {', '.join(one['name'] for one in own)}" for name, own in sets.items()]


def _with_optimum(task: Mapping[str, Any]) -> list[dict[str, Any]]:
    exact = {"name": "optimum", "kind": "optimum", "mean": {"value": task["optimum"], "ci95": None}}
    return task["teams"] if task["optimum"] is None else [*task["teams"], exact]


def _overview(tasks: list[Any]) -> Table:
    """The figures' names get a column of their own, unless all are win rates."""
    lines = [(task["task"], *line) for task in tasks for line in _leading_figures(task).items()]
    columns = sorted(
        dict.fromkeys(column for *_, means in lines for column in means),
        key=lambda column: ("baseline", "setting", "optimum").index(column[0]),
    )
    named = ["figure"] if any(figure != FIGURES["win_rate"] for _, figure, _ in lines) else []
    rows = [
        [task, *(figure for _ in named), *map(means.get, columns)] for task, figure, means in lines
    ]
    return Table("Overview", ["task", *named, *(name for _, name in columns)], rows, "overview")


def _leading_figures(task: Mapping[str, Any]) -> dict[str, dict[tuple[str, str], Any]]:
    """Of each team: on the benchmark, with any sets of partners, and then with itself."""
    leads, found = task["leads"], dict[str, Any]()
    kinds = {team["name"]: team["kind"] for team in task["teams"]}
    for figures in task["benchmarks"]:
        found[f"mean score on the {_matches(figures)}benchmark"] = {
            (kinds[one["team"]], one["team"]): Number.of(one, "mean_score", ".3f")
            for one in figures["results"]
        }
    for team in task["teams"]:
        if met := team.get("strangers"):
            means = found.setdefault(f"{FIGURES[leads]} with {partners_name(met)}", {})
            means[team["kind"], team["name"]] = met[leads]
    key = "mean" if leads == "win_rate" else leads
    alone = {(t["kind"], t["name"]): t[key] for t in _with_optimum(task) if key in t}
    return found | {f"{FIGURES[leads]} in self-play" if found else FIGURES[leads]: alone}


def _result(task: Mapping[str, Any], team: Mapping[str, Any]) -> Row:
    deals = f"{team['games']:,} {team['split']}" if "games" in team else None
    versions = ", ".join(f"version {number}" for number in team.get("versions", {}).values())
    return {
        "task": task["task"],
        "team": team["name"],
        FIGURES[task["leads"]]: None,  # so that it comes first
        "win rate": team["mean"],
        "IQM": team.get("iqm"),
        "mean score": team.get("mean_score"),
        "algo": team.get("algo") or versions or None,
        "runs": len(team["seeds"]) if "seeds" in team else team.get("runs"),
        "steps": team.get("steps"),
        "deals": f"{deals}, seed {team['deal_seed']}" if team.get("deal_seed") else deals,
        "sd from seeds": team.get("seed_sd"),
        "sd from deals": team.get("deal_sd"),
    }


def _with_others(task: Mapping[str, Any]) -> Iterator[Row]:
    keys = {"win_rate": ("mean", "gap"), "mean_score": ("mean_score", "score_gap")}
    for figure in dict.fromkeys((task["leads"], *FIGURES)):
        for team in task["teams"]:
            mixed, met, (own, gap) = team.get("cross_play", {}), team.get("strangers"), keys[figure]
            row = {"task": task["task"], "team": team["name"], "figure": FIGURES[figure]}
            row |= {"self-play": team[own], "cross-play": mixed.get(figure), "gap": mixed.get(gap)}
            if met or mixed.get(figure):
                yield row | ({partners_name(met): met[figure]} if met else {})


def _rounds(task: Mapping[str, Any]) -> Iterator[Row]:
    """Mean scores in each round of a match, and then their paired differences."""
    met = {team["name"]: team["strangers"] for team in task["teams"] if "strangers" in team}

    def row(name: str, other: str | None, rounds: list[Any], key: str) -> Row:
        who = {"task": task["task"], "team": name, "minus": other, "with": partners_name(met[name])}
        return who | {f"game {one['round'] + 1}": one[key] for one in rounds}

    for name, own in met.items():
        if "by_round" in own:
            yield row(name, None, own["by_round"], "mean_score")
    for pair in task["comparisons"]:
        if "strangers_by_round" in pair:
            yield row(pair["team"], pair["other"], pair["strangers_by_round"], "score_difference")


def _comparisons(task: Mapping[str, Any]) -> Iterator[Row]:
    teams = {team["name"]: team for team in task["teams"]}
    for pair in task["comparisons"]:
        row = {"task": task["task"], "team": pair["team"], "against": pair["other"]}
        row["difference"] = pair["difference"]
        row["difference of scores"] = pair["score_difference"]
        row["probability of improvement"] = pair["improvement"]
        if "strangers_difference" in pair:
            partners = partners_name(teams[pair["team"]]["strangers"])
            row[f"difference of scores with {partners}"] = pair["strangers_difference"]
        yield row
