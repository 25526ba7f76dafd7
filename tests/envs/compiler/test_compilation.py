"""The one copy of the rules plays the same however it is run, and the cache never outlives it."""

import shutil

import pytest
from play_digest import digests
from playing import FAIRY, FROSTY, TASKS, TESTS, dealt, play_out, run_python


@pytest.mark.slow
def test_the_rules_play_the_same_as_plain_python():
    plain = run_python("-W", "error", TESTS / "play_digest.py", 1, 70, NUMBA_DISABLE_JIT="1")
    assert plain.stdout.splitlines() == list(digests(1, 70))


def test_partners_are_seated_and_play_the_same_in_plain_python():
    code = """
import coop_agents, coop_envs, gymnasium as gym
envs = gym.make_vec("FairyGardenMini-v0", 3, autoreset_mode="SameStep")
pool = [coop_agents.load(spec, envs) for spec in ("pretrained", "random")]
envs = coop_envs.SeatVectorEnv(envs, pool, match=2, weights=[2, 1])
envs.reset(seed=0)
for _ in range(40):
    observations, *_, info = envs.step(envs.action_masks().argmax(1))
    print(observations.sum(1), info["partner"], info["round"])
"""
    assert run_python("-c", code, NUMBA_DISABLE_JIT="1").stdout == run_python("-c", code).stdout


@pytest.mark.slow
def test_no_index_is_out_of_bounds():
    code = """
import play_digest, playing, pytest
print("\\n".join(play_digest.digests(40, 300)))
env = playing.dealt(playing.FAIRY)
env._batch.states["actor"] = 100
with pytest.raises(IndexError):  # so the checks are really on
    env.step(env.action_masks().argmax())
"""
    checked = run_python("-c", code, NUMBA_BOUNDSCHECK="1", NUMBA_OPT="1")  # compiles sooner
    assert checked.stdout.splitlines() == list(digests(40, 300))


def test_options_do_not_recompile():
    for env_id, options in TASKS:
        play_out(dealt(env_id, **options))
    for env_id in (FROSTY, FAIRY):
        kernels = dealt(env_id)._batch.kernels
        compiled = [kernel for kernel in vars(kernels).values() if hasattr(kernel, "signatures")]
        assert max(len(kernel.signatures) for kernel in compiled) == 1


@pytest.mark.slow
def test_a_game_compiles_once_and_again_after_an_edit_of_a_rule(tmp_path):
    folder = tmp_path / "edited_game"
    shutil.copytree(TESTS / "tiny_game", folder, ignore=shutil.ignore_patterns("__pycache__"))

    def run(options=""):
        code = f"import edited_game as g; e = g.Env({options}); e.reset(); print(e.step(1)[1])"
        numba = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_OPT": "0"}  # compiles sooner
        done = run_python("-B", "-c", code, cwd=tmp_path, **numba)
        return float(done.stdout), "compiling Ladder" in done.stderr

    assert run() == (1, True)
    assert run("players=3, copies=1") == (1, False)
    rules = folder / "rules.py"
    rules.write_text(rules.read_text().replace("state.score += 1", "state.score += 2"))
    assert run() == (2, True)
