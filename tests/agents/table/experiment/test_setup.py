"""An experiment's file and design, and going on with one."""

import hashlib
import itertools
import json
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import psutil
import pytest
from visitors import Visitor

from coop_agents.table.experiment.design import next_slot, order
from coop_envs.core.task import make_task
from coop_envs.guards.checks import Refusal


@pytest.mark.parametrize("partners", range(1, 13))
def test_each_partner_takes_each_place_and_follows_each_other_equally_often(partners):
    rows = [order(slot, partners) for slot in range(partners * (1 + partners % 2))]
    for block in (rows[:partners], rows[-partners:]):
        for line in [*block, *zip(*block, strict=True)]:
            assert sorted(line) == list(range(partners))
    pairs = Counter(pair for row in rows for pair in itertools.pairwise(row))
    assert pairs == dict.fromkeys(itertools.permutations(range(partners), 2), 1 + partners % 2)


@pytest.mark.parametrize("partners", [1, 2, 3, 4, 5])
def test_arrivals_restore_the_balance_whoever_leaves_and_returns(partners):
    chance, rows, held, away = random.Random(0), partners * (1 + partners % 2), [], []
    for _ in range(200):
        held.append(next_slot(held, partners))
        source, target = chance.choice([(held, away), (away, held), ([], [])])
        if source:
            target.append(source.pop(chance.randrange(len(source))))
        later, most = list(held), max(Counter(slot % rows for slot in held).values(), default=0)
        while len(later) < most * rows:
            later.append(next_slot(later, partners))
        assert set(Counter(slot % rows for slot in later).values()) <= {most}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rounds = 2", "rouds = 2", "unknown key 'rouds' (did you mean 'rounds'?)"),
        ("rounds = 2", "rounds = 0", "rounds: Input should be greater"),
        ("rounds = 2", "rounds = 2\nseat = 2", "seat must be"),
        ("Leader-v0", "Leader", "task: unknown id"),
        ("kids = 4", "kids = 9", "options: kids must be"),
        ("kids = 4", "skip_forced = true", "options: skip_forced"),
        ('"random"]', '"randon"]', "partners.1: unknown agent"),
        ('"random"]', '"optimal"]', "partners.1: "),
        ('"random"]', '"scripted"]', "partners: 'scripted' is given twice"),
        ('"random"]', '"benchmark@track=teams"]', "partners.1: the benchmark's tracks are played"),
        ('"blind"', '"runs/none"', "practice_partner: "),
        ('name = "why"', 'name = "liked"', "questions: 'liked' is given twice"),
        ("scale = 5", 'scale = 5, choices = ["a", "b"]', "questions.0: give scale or choices"),
        ('"# Agree?"', '" "', "texts.consent: "),
        ('completion_code = "CODE1234"', "", "'completion_code' is missing"),
        ("rounds = 2", 'rounds = 2\ncompletion_url = "javascript:x"', "completion_url: "),
        ("rounds = 2", 'rounds = 2\ndecline_url = "https://a.example/{ID}"', "only {id} is filled"),
    ],
)
def test_a_mistake_is_refused_by_its_key_before_anything_is_written(
    start, tmp_path, old, new, message
):
    with pytest.raises(Refusal) as refusal, start((old, new)):
        pass
    assert "experiment.toml: " in str(refusal.value)
    assert message in str(refusal.value)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("rounds = 2", "rounds = 3", "rounds"),
        ("Agree?", "Yes?", "texts"),
        ("Why?", "How?", "questions"),
    ],
)
def test_the_file_may_change_only_until_someone_has_begun(start, old, new, key):
    with start((old, new)):
        pass
    with start() as site:
        Visitor(site, PROLIFIC_PID="p1").step()
    with pytest.raises(Refusal, match=f"{key} has changed"), start((old, new)):
        pass
    with start(("rounds = 2", 'Rounds = "2"  # tidied\nmax_participants = 5'), ("1234", "5")):
        pass


def test_it_does_not_go_on_with_a_changed_partner(start, tmp_path):
    module = tmp_path / "my_partner.py"
    assert Path.cwd() != tmp_path  # so the module is found by being beside the file
    module.write_text("def policy(observations, masks):\n    return masks.argmax(1)\n")
    own = '"random"', '"my_partner:policy"'
    with start(own) as site:
        Visitor(site, PROLIFIC_PID="p1").step()
    module.write_text(
        "def policy(observations, masks):\n    return 80 - masks[:, ::-1].argmax(1)\n"
    )
    with pytest.raises(Refusal, match="'my_partner:policy' has changed"), start(own):
        pass


def as_format_1(database, about):
    database.describe(about)
    database.rows("ALTER TABLE steps DROP COLUMN fallback")
    database.rows("PRAGMA user_version = 1")


def format_of(folder):
    with closing(sqlite3.connect(f"{folder}/experiment.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize(
    ("plain", "old"),
    [("scripted", "scripted@words=shuffled"), ("m.onnx", "m.onnx@match=2@words=shuffled")],
)
def test_format_1_goes_on_under_its_old_names_without_the_settings_that_did_nothing(
    start, command, tmp_path, plain, old
):
    task = make_task("FrostyParadeSilent-v0", {"kids": 4, "copies": 1, "wilds": 1, "goal": 2})
    save_network(tmp_path / "m.onnx", task)
    silent, stand_in = ("Leader", "Silent"), plain.replace("s", "S")
    with pytest.raises(Refusal, match="nothing to shuffle"), start(silent, ("random", old)):
        pass
    with start(silent, ("random", stand_in)) as site:
        visitor = Visitor(site, PROLIFIC_PID="p1").go_on(lambda screen: screen.get("choices"))
        about = json.dumps(site.database.about).replace(f'"{stand_in}"', f'"{old}"')
        about = json.loads(about.replace('"kids"', '"word_noise": 1, "kids"'))
        about["partners"][old]["spec"] = old
        as_format_1(site.database, about)
    assert "1 playing" in command("report data").out
    for _ in range(2):
        with start(silent, ("random", old)) as site:
            visitor.visit(site)
            visitor.go_on()
    scores = json.loads(command("report data --json").out)["scores"]
    assert {row["partner"] for row in scores} == {"scripted", old}


def save_network(path, task):
    helper, floats = onnx.helper, onnx.TensorProto.FLOAT
    weights = np.ones((task.observation_size, task.game.actions), "f")
    ends = zip("xy", weights.shape, strict=True)
    x, y = (helper.make_tensor_value_info(name, floats, ["n", size]) for name, size in ends)
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    graph = helper.make_graph(nodes, "g", [x], [y], [onnx.numpy_helper.from_array(weights, "w")])
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


def test_code_that_changed_since_format_1_is_refused_and_the_format_stays(start, command, tmp_path):
    module, own = tmp_path / "old_partner.py", ('"random"', '"old_partner:policy"')
    module.write_bytes(code := b"policy = lambda observations, masks: masks.argmax(1)\n")
    with start(own) as site:
        Visitor(site, PROLIFIC_PID="p1").step()
        today, partners = site.database.about["partners"], site.database.about["partners"]
        partners["old_partner:policy"]["fingerprint"] = hashlib.sha256(code).hexdigest()
        as_format_1(site.database, {"partners": partners})
    module.write_text("policy = lambda seen, masks: masks.argmax(1)\n")
    with pytest.raises(Refusal, match="'old_partner:policy' has changed"), start(own):
        pass
    command("backup data copy")
    assert (format_of("data"), format_of("copy")) == (1, 1)
    module.write_bytes(code)
    with start(own) as site:
        assert (site.database.about["partners"], format_of("data")) == (today, 2)


def test_the_report_counts_drop_outs_as_the_server_now_does(start, command, monkeypatch):
    with start() as site:
        Visitor(site, PROLIFIC_PID="p1").step()
    with start(("rounds = 2", "rounds = 2\nidle_minutes = 1")):
        pass
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert "Participants: 1 dropped out" in command("report data").out


def test_two_servers_cannot_share_a_folder(start):
    with start(), pytest.raises(Refusal, match="another server"), start():
        pass


def test_a_folder_with_other_files_is_left_alone(start, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "notes.txt").touch()
    with pytest.raises(Refusal, match="not an experiment's folder"), start():
        pass


@pytest.mark.parametrize(
    ("kind", "journal"), [("ext4", "wal"), ("nfs4", "delete"), ("?", "delete")]
)
def test_the_journal_suits_the_folder_and_a_live_backup_goes_on(
    start, command, tmp_path, monkeypatch, kind, journal
):
    mounts = [(tmp_path.anchor, "ext4"), (tmp_path.resolve(), kind), (f"{tmp_path}/da", "xfs")]
    disks = [SimpleNamespace(mountpoint=str(path), fstype=fstype) for path, fstype in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)
    with start() as site:
        assert site.database.rows("PRAGMA journal_mode")[0][0] == journal
        visitor = Visitor(site, PROLIFIC_PID="p1").go_on(lambda screen: screen.get("choices"))
        visitor.step()
        before, dump = visitor.send("screen"), list(site.database.connection.iterdump())
        site.database.rows("UPDATE participants SET stage = 99")  # a change that is under way
        command("backup data copy")
        site.database.connection.rollback()
        assert "already exists" in command("backup data copy", status=2).err
        assert "is inside data" in command("backup data data/copy", status=2).err
    assert [path.name for path in Path("copy").iterdir()] == ["experiment.sqlite"]
    Path("copy/experiment.sqlite").replace("data/experiment.sqlite")
    with start() as site:
        assert sorted(site.database.connection.iterdump()) == sorted(dump)
        assert visitor.visit(site) == before


def test_a_newer_or_damaged_database_is_refused(start, command, tmp_path):
    with start():
        pass
    with closing(sqlite3.connect("data/experiment.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 3")
    assert "format 3 is newer" in command("report data", status=2).err
    (tmp_path / "data/experiment.sqlite").write_text("not this" * 100)
    assert "experiment.sqlite: file is not a database" in command("report data", status=2).err
