"""Stable-Baselines3's callbacks in a run of a built-in learner."""

import numpy as np
import pytest
from playing import FAIRY, HIDDEN, run_python
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.callbacks import (
    BaseCallback,
    CheckpointCallback,
    StopTrainingOnMaxEpisodes,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_runs import SMALL, brief, few_games, outcome, stop_at  # noqa: F401

from coop_agents import evaluate, sb3_vec_env


class Diary(BaseCallback):
    def __init__(self):
        super().__init__()
        self.entries, self.endings = [], []

    def _on_training_start(self):
        self.entries.append(("start", self.num_timesteps, self.locals["total_timesteps"]))

    def _on_rollout_start(self):
        self.entries.append(("rollout", self.num_timesteps))

    def _on_step(self):
        shapes = [np.shape(self.locals[name]) for name in ("actions", "rewards", "dones", "infos")]
        assert self.locals["self"] is self.model
        self.entries.append((self.num_timesteps, shapes, get_action_masks(self.training_env).shape))
        self.endings += [info for info in self.locals["infos"] if "episode" in info]
        self.logger.record("own/steps", self.num_timesteps)
        return True

    def _on_rollout_end(self):
        self.entries.append(("played", self.num_timesteps))

    def _on_training_end(self):
        self.entries.append(("end", self.num_timesteps))


def logged(run):
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    return {tag: events.Scalars(tag)[-1].value for tag in events.Tags()["scalars"]}


@pytest.mark.parametrize("algo", SMALL)
def test_a_callback_is_called_as_maskable_ppo_calls_it_and_changes_nothing(tmp_path, algo):
    ours, theirs = Diary(), Diary()
    saving = CheckpointCallback(20, tmp_path / "saved")
    run = brief(tmp_path / "watched", algo, callback=[ours, saving])
    stock = MaskablePPO("MlpPolicy", sb3_vec_env(FAIRY, 50), n_steps=10, batch_size=500, n_epochs=1)
    stock.learn(2000, theirs)
    assert ours.entries == theirs.entries and len(list((tmp_path / "saved").iterdir())) == 2
    assert len(ours.endings) == sum(row[3] for row in run.curve()) > 0
    assert list(ours.model.ep_info_buffer) == [info["episode"] for info in ours.endings][-100:]
    plain = brief(tmp_path / "plain", algo)
    assert outcome(run) == outcome(plain)
    assert logged(run)["own/steps"] == 2000 and logged(run).keys() - logged(plain) == {"own/steps"}
    assert logged(plain)["validation/win_rate"] == pytest.approx(plain.curve()[-1].win_rate)
    assert {"train/loss", "rollout/ep_rew_mean"} < logged(plain).keys()


@pytest.mark.parametrize("algo", ["ppo", "mappo", "dqn"])
def test_the_model_predicts_and_saves_what_the_run_plays(tmp_path, algo):
    models = []

    def ask(variables, _):
        model, masks = variables["self"], get_action_masks(variables["env"])
        actions, _ = model.predict(variables["new_obs"], action_masks=masks)
        assert masks[np.arange(50), actions].all()
        models.append(model)

    changes = {"shared_layers": [12]} if algo == "ppo" else {}
    judge = MaskableEvalCallback(sb3_vec_env(FAIRY, 2), n_eval_episodes=2, eval_freq=20, verbose=0)
    run = brief(tmp_path / "run", algo, steps=1000, hyperparameters=changes, callback=[ask, judge])
    models[-1].save(tmp_path / "model.zip")
    assert MaskablePPO.load(tmp_path / "model.zip").num_timesteps == 1000
    games = [evaluate(FAIRY, team, 30).rows.tolist() for team in (run, f"sb3:{tmp_path}/model.zip")]
    assert games[0] == games[1] and "eval/mean_reward" in logged(run)


@pytest.mark.parametrize("algo", ["rmappo", "td"])
def test_a_model_that_cannot_predict_says_what_to_play_instead(tmp_path, algo):
    with pytest.raises(ValueError, match="play one of the run's checkpoints"):
        brief(tmp_path, algo, callback=lambda v, _: v["self"].predict(v["new_obs"]))


def test_mappos_observations_have_the_critics_state_after_them(tmp_path):
    seen = []
    look = lambda v, _: seen.append((v["new_obs"], v["env"].envs.state("actor"))) or False  # noqa: E731
    brief(tmp_path, "mappo", HIDDEN, callback=look)
    ((rows, state),) = seen
    observations, after = np.hsplit(rows, 2)
    assert np.array_equal(after, state) and (observations != state).any()


def test_a_stock_callback_stops_a_run(tmp_path):
    assert not brief(tmp_path, steps=50_000, callback=StopTrainingOnMaxEpisodes(1)).finished


def test_a_setting_that_a_callback_changes_is_used_or_refused(tmp_path):
    def setting(name, value):
        return lambda variables, _: setattr(variables["self"], name, value)

    given = brief(tmp_path / "given", steps=500, hyperparameters={"ent_coef": 2})
    assert outcome(brief(tmp_path / "set", steps=500, callback=setting("ent_coef", 2))) == outcome(
        given
    )
    with pytest.raises(ValueError, match="set the model's lr_schedule, which is fixed"):
        brief(tmp_path / "rate", steps=500, callback=setting("lr_schedule", lambda _: 0.1))
    for name, callback in {
        "entropy": setting("ent_coef", 2),
        "rewards": lambda variables, _: variables["rewards"].fill(7),
    }.items():
        with pytest.raises(ValueError, match="use --algo ppo"):
            brief(tmp_path / name, "td", steps=500, callback=callback)


@pytest.mark.slow
def test_a_run_without_callbacks_never_imports_stable_baselines3(tmp_path):
    program = (
        "import sys, coop_agents\n"
        f"coop_agents.train({FAIRY!r}, 1, out={str(tmp_path)!r}, hyperparameters={SMALL['ppo']})\n"
        "print([name for name in ('stable_baselines3', 'torch') if name in sys.modules])"
    )
    assert run_python("-c", program).stdout.strip() == "['torch']"
