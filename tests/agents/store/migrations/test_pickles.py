"""After `coop upgrade`, what an earlier release pickled goes on as it would have."""

import errno
import gzip
import io
import json
import pickle
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import pinned
import pytest
import torch
from playing import FAIRY, LEADER, TESTS, dealt
from released_play import pickled_play
from releases import RELEASES, each, enter  # noqa: F401

import coop_agents
import coop_envs

FIRST = TESTS / "format1" / "pickles"
FIRST_ANSWERS = json.loads((FIRST / "continuations.json").read_text())


@pytest.fixture
def upgraded(command):
    def run(data, options=""):
        Path("old").write_bytes(data)
        Path("new").unlink(missing_ok=True)
        command(f"upgrade old new {options}")
        assert Path("old").read_bytes() == data
        return Path("new").read_bytes()

    return run


@pytest.fixture
def stored(enter):  # noqa: F811
    enter("addcb3e")
    return lambda name: Path(f"pickles/{name}.pickle").read_bytes()


def goes_on(name, thing, commit="addcb3e"):
    question, answer = pinned.stored_answers(commit)["pickles"][name]
    return pinned.answer(question, thing) == answer


# The answers of these two name `word_noise`, so `test_release_75134c3.py` checks them.
@each("pickles", but=("rows-wordless", "imagining-wordless"))
def test_a_pickle_goes_on_as_it_would_have(commit, name, stored, upgraded, enter):  # noqa: F811
    if (library := name.partition("-")[0]) in ("jax", "torchrl"):
        pytest.importorskip(library)  # `make test-stacks` has them
    if name == "nest" and sys.version_info[:2] != (3, 11):
        pytest.skip("it holds functions as the byte code of Python 3.11")
    enter(commit)
    old = Path(f"pickles/{name}.pickle").read_bytes()
    new = upgraded(old)
    assert b"migrations" not in new and goes_on(name, pickle.loads(new), commit)
    with suppress(ImportError, AttributeError, LookupError, TypeError, ValueError):
        assert goes_on(name, pickle.loads(old), commit), "as it is, it must play rightly or fail"


def test_an_old_jax_state_is_like_a_new_one_even_without_its_env(stored, upgraded):
    jax = pytest.importorskip("jax")
    env, state = pickle.loads(upgraded(stored("jax")))
    fields = {name: getattr(state, name) for name in ("row", "score", "is_success")}
    fields |= {name: v for name, v in vars(state).items() if name[0] != "_" or "count" in name}
    as_it_was = b"\x80\x02ccoop_envs.apis.jax_adapter\nState\n)\x81r\xff\xff\0\0%bb."
    alone = pickle.loads(upgraded(as_it_was % pickle.dumps(fields, 3)[2:-1]))
    for old in (state, alone):
        assert jax.tree.structure(old) == jax.tree.structure(env.init(env.key(0)))
        assert np.array_equal(old.row, fields["row"]) and not old.illegal_action


def test_an_old_torchrl_env_plays_legal_actions_at_random(stored, upgraded):
    pytest.importorskip("torchrl")
    env, data = pickle.loads(upgraded(stored("torchrl")))
    steps = env.rollout(30, tensordict=data, auto_reset=False, break_when_any_done=False)
    assert not steps["next", "info", "illegal_action"].any()


@pytest.mark.parametrize("kind", FIRST_ANSWERS)
def test_a_pickle_of_the_first_release_goes_on_as_it_would_have(kind, upgraded):
    env = pickle.loads(upgraded((FIRST / f"{kind}.pickle").read_bytes()))
    assert pickled_play(kind, env, 60) == FIRST_ANSWERS[kind]


def test_a_pickle_of_this_release_is_not_migrated_again(upgraded):
    envs = gym.make_vec(LEADER, 3, max_episode_steps=9)
    envs = coop_envs.SeatVectorEnv(envs, [coop_agents.load("practice@n=6", envs)], match=3)
    envs.reset(seed=0)
    copy = pickle.loads(upgraded(pickle.dumps(envs)))
    assert pinned.answer("play_vector", copy) == pinned.answer("play_vector", envs)
    assert copy.match == 3


def test_every_pickle_of_a_file_is_kept(stored, upgraded):
    file = io.BytesIO(upgraded(stored("seat") + pickle.dumps("note") + stored("seats-NextStep")))
    assert goes_on("seat", pickle.load(file)) and pickle.load(file) == "note"
    assert goes_on("seats-NextStep", pickle.load(file)) and not file.read()


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_pickles_that_share_references_keep_their_data_or_are_refused(protocol, upgraded, command):
    env, first, second = dealt(FAIRY), ["first"], ["second"]
    pickler = pickle.Pickler(file := io.BytesIO(), protocol)
    for thing in ({"env": env, "first": first}, [second, first, env], [second, second]):
        pickler.dump(thing)
    Path("old").write_bytes(file.getvalue())
    assert "--one-pickler" in command("upgrade old new", status=2).err and not Path("new").exists()
    reader = pickle.Unpickler(io.BytesIO(upgraded(file.getvalue(), "--one-pickler")))
    one, two, three = (reader.load() for _ in range(3))
    assert two == [second, first, one["env"]] and three == [second, second]
    assert two[1] is one["first"] and two[0] is three[0]
    assert one["env"].get_state() == env.get_state()


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_file_that_two_picklers_appended_to_is_refused(protocol, command):
    with Path("old").open("wb") as file:
        pickle.dump(dealt(FAIRY), file, protocol)
        pickler, shared = pickle.Pickler(file, protocol), ["shared"]
        pickler.dump([dealt(FAIRY), shared])
        pickler.dump([shared])
    assert "split the file" in command("upgrade old new", status=2).err


def test_separate_pickles_that_could_share_references_are_kept_once_that_is_said(stored, upgraded):
    before = pickle.dumps({"step": 1})
    file = io.BytesIO(upgraded(before + stored("seat")))  # its own references rule sharing out
    assert pickle.load(file) == {"step": 1} and goes_on("seat", pickle.load(file))
    after = pickle.dumps([["shared"]] * 2)
    file = io.BytesIO(upgraded(stored("seat") + after, "--no-one-pickler"))
    assert goes_on("seat", pickle.load(file)) and pickle.load(file) == [["shared"]] * 2


def test_of_two_upgrades_to_one_name_the_slower_is_refused(stored, command, monkeypatch):
    def overtaken(data, *_):
        Path("new").write_bytes(b"the other's")
        return data

    monkeypatch.setattr("coop_agents.store.migrations.pickles.upgraded", overtaken)
    assert "already exists" in command("upgrade pickles/seat.pickle new", status=2).err
    assert Path("new").read_bytes() == b"the other's"


def test_a_failed_write_leaves_no_file(stored, command, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr("os.fsync", full)
    assert "No space left" in command("upgrade pickles/seat.pickle new", status=2).err
    assert not Path("new").exists()


@pytest.mark.parametrize("commit", RELEASES)
@pytest.mark.parametrize("name", [f"env-{FAIRY}", "vector-sync", f"policy-{FAIRY}-random"])
def test_an_old_pickle_that_is_loaded_as_it_is_names_the_cure(commit, name, enter):  # noqa: F811
    enter(commit)
    with pytest.raises(ValueError, match="coop upgrade OLD NEW"):
        pickle.loads(Path(f"pickles/{name}.pickle").read_bytes())


def test_a_pickle_of_a_later_release_is_refused(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("coop_envs.core.game.PICKLE_FORMAT", 99)
        Path("old").write_bytes(pickle.dumps(dealt(FAIRY)))
    assert "format 99, which is newer" in command("upgrade old new", status=2).err
    with pytest.raises(ValueError, match="format 99, which is newer"):
        pickle.loads(Path("old").read_bytes())


def test_a_policy_that_only_the_users_script_has_is_found_when_that_script_loads(stored, command):
    Path("old").write_bytes(stored("seat").replace(b"pinned", b"script"))
    assert "script.by_chance cannot be imported here" in command("upgrade old new").err
    command("upgrade new again")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "script", pinned)
        for copy in ("new", "again"):
            assert goes_on("seat", pickle.loads(Path(copy).read_bytes()))


def test_a_checkpoint_of_torch_keeps_its_tensors(stored, upgraded):
    torch.save(
        {"weights": torch.arange(3), "env": stored("seat")}, file := io.BytesIO(), pickle_protocol=4
    )
    saved = torch.load(io.BytesIO(upgraded(file.getvalue())), weights_only=False)
    assert saved["weights"].tolist() == [0, 1, 2] and goes_on("seat", pickle.loads(saved["env"]))


def test_rows_are_checked_and_kept(stored, upgraded):
    rows = Path(f"rows/{FAIRY}.npy").read_bytes()
    assert upgraded(rows) == rows


def saved_by(save, array):
    save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b'{"format": 1}', "not a pickle"),
        ((FIRST / "env.pickle").read_bytes()[:900], "cut short"),
        (gzip.compress(pickle.dumps(1)), "compressed"),
        (b"ccoop_envs.engine.kernels\nnothing\n.", "kernels.nothing, which is not in this release"),
        (saved_by(np.save, np.zeros((2, 64), np.uint8)), "does not hold the rows"),
        (saved_by(np.savez, np.zeros(2)), "it is an archive"),
    ],
    ids=range(7),
)
def test_another_file_is_refused_and_nothing_is_written(command, data, cause):
    Path("old").write_bytes(data)
    assert cause in command("upgrade old new", status=2).err and not Path("new").exists()


def test_nothing_is_overwritten_and_the_help_warns_of_code(command):
    shutil.copy(FIRST / "env.pickle", "old")
    assert "already exists" in command("upgrade old old", status=2).err
    assert "No such file" in command("upgrade missing new", status=2).err
    np.save("rows", np.zeros(1))
    assert "is for a file of several" in command("upgrade rows.npy new --one-pickler", status=2).err
    assert "is a folder" in command("upgrade . new", status=2).err
    assert "runs code, so upgrade only your own" in command("upgrade --help").out
