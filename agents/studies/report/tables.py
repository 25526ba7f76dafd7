"""A report's tables, and their text in Markdown, LaTeX and CSV. Names always stay text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ...console.output import as_text
from ...console.values import short_count

ALL_TASKS = "all tasks"
FIGURES = {"win_rate": "win rate", "mean_score": "mean score"}
TITLES = {
    "results": "Each team with itself. IQM and sd are of the win rate",
    "crossplay": "With other partners",
    "rounds": "Mean score in each game of a match",
    "comparisons": "Paired differences: of win rates in self-play, unless a column says otherwise",
}

# Text, a count, a plain number, an estimate {"value", "ci95"}, or nothing.
Cell = str | int | float | dict[str, Any] | None
Row = dict[str, Cell]  # by the column's name

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "*": "{*}",  # after a row's \\, these two would be read as its arguments
    "[": "{[}",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Cell]]

    @classmethod
    def of(cls, given: Iterable[Row]) -> "Table":
        rows = list(given)
        header = list(dict.fromkeys(column for row in rows for column in row))
        return cls(header, [[row.get(column) for column in header] for row in rows])

    def of_task(self, task: str) -> "Table":
        """That task's rows, without the columns that are then empty."""
        rows = [row for row in self.rows if row[0] == task]
        kept = [i for i in range(1, len(self.header)) if any(row[i] is not None for row in rows)]
        return Table([self.header[i] for i in kept], [[row[i] for i in kept] for row in rows])


def make_tables(summary: Mapping[str, Any]) -> dict[str, Table]:
    tasks = parts = summary["tasks"]
    if summary["across_tasks"] is not None:
        across = summary["across_tasks"] | {"task": ALL_TASKS, "optimum": None, "leads": "win_rate"}
        parts = [*tasks, across]
    tables = {
        "overview": _overview(tasks),
        "results": Table.of(_result(part, team) for part in parts for team in _with_optimum(part)),
        "crossplay": Table.of(row for task in tasks for row in _with_others(task)),
        "rounds": Table.of(row for task in tasks for row in _rounds(task)),
        "comparisons": Table.of(row for part in parts for row in _comparisons(part)),
    }
    return {name: table for name, table in tables.items() if table.rows}


def partners_name(met: Mapping[str, Any]) -> str:
    who = "strangers" if met["set"] == "held-out" else "practice partners"
    matches = f", matches of {met['match']}" if met["match"] > 1 else ""
    return f"{who}, version {met['version']}{matches}"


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
    return Table(["task", *named, *(name for _, name in columns)], rows)


def _leading_figures(task: Mapping[str, Any]) -> dict[str, dict[tuple[str, str], Cell]]:
    """Of each team: with any sets of partners that it has met, and then with itself."""
    leads, found = task["leads"], dict[str, Any]()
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


def inert(text: str) -> str:
    """With an escape for each character that a terminal or a typesetter could obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shown(cell: Cell) -> str:
    if isinstance(cell, dict):
        interval = "" if cell["ci95"] is None else " [{:.3f}, {:.3f}]".format(*cell["ci95"])
        return f"{cell['value']:.3f}{interval}"
    if isinstance(cell, int):
        return short_count(cell)
    return f"{cell:.4f}" if isinstance(cell, float) else inert(" ".join((cell or "").split()))


def _escaped(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    rows: list[Any] = [table.header, *table.rows]
    return [[escape(shown(c)) if isinstance(c, str) else shown(c) for c in row] for row in rows]


def markdown(table: Table) -> str:
    header, *rows = _escaped(table, lambda text: re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def latex(table: Table) -> str:
    escaped = _escaped(table, lambda text: text.translate(str.maketrans(_LATEX)))
    header, *rows = (" & ".join(row) + r" \\" for row in escaped)
    begin = rf"\begin{{tabular}}{{{'l' * len(table.header)}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def as_csv(table: Table) -> str:
    """Numbers in full. An estimate takes three columns."""
    columns: list[Any] = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        if any(isinstance(cell, dict) for cell in cells):
            ends = [(cell and cell["ci95"]) or (None, None) for cell in cells]
            columns.append([name, *(cell and cell["value"] for cell in cells)])
            columns += zip((f"{name} low", f"{name} high"), *ends, strict=True)
        else:
            columns.append([name, *cells])
    text = io.StringIO()
    for row in zip(*columns, strict=True):
        fields = [as_text(inert(cell)) if isinstance(cell, str) else cell for cell in row]
        csv.writer(text, lineterminator="\n").writerow(fields)
    return text.getvalue()


WRITERS = {"md": markdown, "tex": latex, "csv": as_csv}
