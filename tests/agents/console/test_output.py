import shutil

import pytest
from playing import FAIRY_MINI, TESTS

from coop_agents.console import extras
from coop_agents.console.figures import label, new_figure
from coop_agents.console.tables import Table, as_csv, cell_text
from coop_envs.guards.checks import at

NAME = "a\x1b[2J\x9b\r\u202eb"


def test_a_missing_extra_is_one_line_and_stays_an_import_error(command, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    assert command("train --out run", status=2).err.count("\n") == 1
    with pytest.raises(ImportError, match=r"coop-envs\[web\]"), at("file"):
        extras.require("web")


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"eval {FAIRY_MINI} '{NAME}' random --games 2 --out 'out{NAME}'", 0),
        (f"crossplay {FAIRY_MINI} '{NAME}' random --games 2", 0),
        (f"report '{NAME}' --out 'out{NAME}'", 0),
        (f"eval {FAIRY_MINI} '{NAME}@step=300' --games 2", 0),
        (f"eval FrostyParade-v0 '{NAME}'", 2),
        (f"train --out '{NAME}'", 2),
    ],
    ids=range(6),
)
def test_a_name_cannot_steer_the_terminal(command, tmp_path, line, status):
    shutil.copytree(TESTS / "format1" / "run", tmp_path / NAME)
    printed = "".join(command(line, status))
    assert r"a\x1b[2J\x9b\r\u202eb" in printed and not set(printed) & set("\x1b\x9b\r\u202e")


def test_a_name_stays_one_cell_of_a_csv_file(command, tmp_path):
    shutil.copytree(TESTS / "format1" / "run", tmp_path / "=a\r=b\x1b")
    command(f"eval {FAIRY_MINI} '=a\r=b\x1b' --games 1 --no-regret --out out")
    _, row = (tmp_path / "out/games.csv").read_text().splitlines()
    assert row.startswith(r"'=a\x0d=b\x1b,0,")
    assert as_csv(Table("", ["team"], [["=a\r=b\x1b"]])).split()[1] == row.partition(",")[0]


def test_a_name_that_starts_with_an_underscore_is_in_a_legend():
    _, axes = new_figure(1, 1)
    axes.plot([0], label=label("_base"))
    assert len(axes.get_legend_handles_labels()[0]) == 1


def test_ordinary_writing_is_shown_as_it_was_typed():
    assert cell_text("oui\xa0! \u0645\u200c\u062f \u202e") == "oui\xa0! \u0645\u200c\u062f \\u202e"
