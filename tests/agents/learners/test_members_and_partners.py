"""Runs of several members, runs among partners, and what a run knows of its own origin."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from playing import FAIRY
from training_runs import brief, few_games, new_learner, stop_at  # noqa: F401

import coop_envs
from coop_agents import evaluate, load, train
from coop_agents.learners import registry
from coop_agents.learners.plan import make_plan
from coop_agents.learners.registry import learner_digest
from coop_agents.learners.validation import among_partners
from coop_agents.policies.sources import source_digest
from coop_agents.store import tensors
from coop_agents.store.curve import CurveRow, leading_figure
from coop_agents.store.run import Run


def network(job, seed):
    weights = np.random.default_rng(seed).normal(size=(49, 80))
    return job.network([weights, np.zeros(49)], activation="relu")


def three(job):
    for member in range(3):
        job.report(5, network(job, 10 + member), member)
    return [network(job, member) for member in range(3)]


def test_each_member_is_a_spec_with_its_own_result_curve_and_checkpoints(tmp_path):
    run = train(FAIRY, 10, out=tmp_path, algo=three)
    specs = [str(tmp_path), f"{tmp_path}@member=1", f"{tmp_path}@member=2"]
    scores = [evaluate(FAIRY, spec, 100, split="validation").mean_score for spec in specs]
    assert len(set(scores)) == 3 == Run(tmp_path).members
    for member, score in zip(run.each_member(), scores, strict=True):
        assert member.result()["mean_score"] == score
        assert evaluate(FAIRY, member, 100, split="validation").mean_score == score
        assert [row.steps for row in member.curve()] == list(member.snapshots()) == [5, 10]
    with pytest.raises(ValueError, match="member must be a whole number from 0 to 2, not 3"):
        load(f"{tmp_path}@member=3", FAIRY)
    pool = make_plan(FAIRY, partners=[f"{tmp_path}@member=all@step=all"]).loaded_partners
    assert len({partner.weights["actor.0.weight"].tobytes() for partner in pool}) == 6


def test_members_that_cannot_be_saved_still_play_and_are_tested_each(tmp_path):
    run = train(FAIRY, 1, out=tmp_path / "a", algo=lambda job: ["random", "scripted"])
    wins = [evaluate(FAIRY, member, 100).wins for member in run.each_member()]
    assert wins[0] < wins[1] and [m.about["test"]["wins"] for m in run.each_member()] == wins
    assert (
        "test" not in train(FAIRY, out=tmp_path / "b", algo=lambda job: "random", test=False).about
    )


def test_the_command_names_the_best_member(command):
    Path("pair.py").write_text("def learn(job):\n    return ['random', 'scripted']\n")
    assert "a@member=1" in command(f"train {FAIRY} --algo pair:learn --out a").out
    assert len(json.loads(command("train --resume --out a --json").out)["members"]) == 2


def test_a_run_with_partners_is_validated_with_them_in_every_seat_and_in_matches(tmp_path):
    met = set()

    def partner(observations, action_masks, context):
        met.update(zip(context.seat.tolist(), context.round.tolist(), strict=True))
        return action_masks.argmax(1)

    def learn(job):
        assert job.make_vec(2).match == job.match == 2
        met.clear()
        reported.append(job.report(0, "scripted"))
        assert met == {(0, 0), (0, 1), (1, 0), (1, 1)}
        return "scripted"

    reported = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("coop_agents.learners.validation.CURVE_GAMES", 80)
        run = train(FAIRY, 1, out=tmp_path, algo=learn, partners=[partner], match=2)
    row = run.curve()[0]
    assert row.partners_mean_score == pytest.approx(reported[0].mean_score)
    assert row.partners_mean_score < row.mean_score
    with pytest.raises(ValueError, match=r"match=2 \(now 3\)"):
        train(out=tmp_path, resume=True, match=3)
    with pytest.raises(ValueError, match="so it needs partners"):
        make_plan(FAIRY, match=2)


def test_validation_meets_each_partner_as_often_in_each_seat_on_the_deals_of_evaluate():
    plan = make_plan(FAIRY, partners=["blind", "random"], match=2)
    together, deals = among_partners(plan, [load("scripted", FAIRY)], 24)[0].rows, np.arange(12)
    for number, partner in enumerate(plan.partners):
        for seat, team in enumerate([["scripted", partner.text], [partner.text, "scripted"]]):
            apart = evaluate(FAIRY, team, 12, split="validation", match=2).rows
            own = (deals // 6 == number) & (deals % 2 == seat)
            assert together[own].tolist() == apart[own].tolist()
            assert together[~own].tolist() != apart[~own].tolist()


def test_even_a_small_validation_meets_every_partner():
    def partner(number):
        return lambda _, masks: met.add(number) or masks.argmax(1)

    met, plan = set(), make_plan(FAIRY, partners=[*map(partner, range(12))], match=6)
    among_partners(plan, [load("random", FAIRY)], 20)
    assert met == set(range(12))


def test_init_from_all_members_is_init_from_the_run(tmp_path):
    run = train(FAIRY, 10, out=tmp_path, algo=three)
    plan = make_plan(FAIRY, changes={"members": 3}, init=f"{run.folder}@member=all")
    assert [team.member for team in plan.start.teams] == [0, 1, 2]


def test_members_are_validated_in_one_batch_as_each_is_alone_unless_a_policy_keeps_counts():
    def partner(_, masks):
        rows.append(len(masks))
        return masks.argmax(1)

    def figures(members):
        return [result.summary() for result in among_partners(plan, members, 12)]

    plan, rows = make_plan(FAIRY, partners=[partner], match=2), []
    members = new_learner("rmappo", changes={"members": 3}, partners=["random"], match=2).policies()
    alone = [figures([member])[0] for member in members]
    assert max(rows) <= 6 and len({str(each) for each in alone}) == 3
    assert figures(members) == alone and max(rows) > 6
    plan.loaded_partners[0].counts = {"fallbacks": 0}
    rows.clear()
    assert len(figures(members)) == 3 and max(rows) <= 6


def test_mean_scores_lead_where_wins_are_rare_and_with_partners():
    assert leading_figure([CurveRow(0, 0.5, 3, 0, 0)]) == "win_rate"
    assert leading_figure([CurveRow(0, 0.02, 3, 0, 0)]) == "mean_score"
    assert leading_figure([CurveRow(0, 0.5, 3, 0, 0, 0.0, 1)]) == "partners_mean_score"


def weights_at(run, step=None):
    return [weights_in(member.policy_file(step)) for member in run.each_member()]


def weights_in(path):
    return b"".join(array.tobytes() for array in tensors.load(path)[0].values())


def test_each_member_goes_on_from_its_own_weights_and_copies_are_asked_for_and_marked(tmp_path):
    def trained(name, members, init=None):
        return brief(tmp_path / name, steps=500, hyperparameters={"members": members}, init=init)

    def ancestors(run):
        return [member.ancestor for member in run.each_member()]

    first = trained("first", 3)
    longer, copies = trained("longer", 3, first), trained("copies", 2, f"{first.folder}@member=2")
    assert weights_at(longer, 0) == weights_at(first) and len(set(weights_at(first))) == 3
    assert weights_at(copies, 0) == weights_at(first)[2:] * 2
    assert weights_at(trained("early", 2, f"{first.folder}@step=0"), 0) == weights_at(first, 0)[:2]
    assert [*map(ancestors, (first, longer, copies))] == [[None] * 3, [0, 1, 2], [2, 2]]
    assert ancestors(trained("longer copies", 2, copies)) == [2, 2]
    with pytest.raises(ValueError, match=r"members=4 needs .*first has 3.*first@member=0"):
        trained("more", 4, first)
    assert not (tmp_path / "more").exists()


def test_an_earlier_releases_members_from_one_init_are_copies_and_go_on(tmp_path):
    first = brief(tmp_path / "first", steps=500)
    given = {"hyperparameters": {"members": 2}, "callback": stop_at(600), "steps": 1000}
    about = brief(tmp_path / "cut", init=f"{first.folder}@member=0", **given).about
    del about["ancestors"]
    about |= {"format": 2, "init": str(first.folder)}
    (tmp_path / "cut/run.json").write_text(json.dumps(about))
    run = train(out=tmp_path / "cut", resume=True)
    assert run.finished and [member.ancestor for member in run.each_member()] == [0, 0]


def test_the_command_counts_games_and_names_each_partner(command):
    for name in ("mine", "yours"):
        Path(f"{name}_own.py").write_text("def policy(_, masks):\n    return masks.argmax(1)\n")
    hyperparameters = "--steps 500 --hp n_envs=50 batch_size=250 --validation-games 40"
    partners = "--partners mine_own:policy yours_own:policy --match 3"
    printed = command(f"train {FAIRY} {hyperparameters} {partners} --out a").out
    assert re.search(r"with its partners\s+39\s", printed)
    assert re.findall(r"trained, with (\w+)_own:policy\s+18\s", printed) == ["mine", "yours"]
    twins = [lambda _, masks: masks.argmax(1) for _ in range(2)]
    result = brief("b", steps=500, partners=[*twins, "random"]).result()
    names = [each["team"] for each in result["with_partners"]]
    assert names == [f"trained, with {name}" for name in ("<lambda> #1", "<lambda> #2", "random")]


def fails(job):
    raise ZeroDivisionError


def trained_again(seed):
    shutil.rmtree("a", ignore_errors=True)
    train(FAIRY, 1, out="a", algo=lambda job: network(job, seed))


def edited(seed):
    sys.modules.pop("edited_partner", None)
    Path("edited_partner.py").write_text(
        f"def policy(_, masks):\n    return masks.argmax({seed})\n"
    )


@pytest.mark.parametrize(
    ("partner", "make"), [("a", trained_again), ("edited_partner:policy", edited)]
)
def test_a_run_does_not_go_on_with_a_partner_that_has_changed(tmp_path, monkeypatch, partner, make):
    monkeypatch.chdir(tmp_path)
    make(1)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            train(FAIRY, out="run", algo=fails, partners=["random", partner], resume=True)
    make(10)
    for again in (None, ["random", partner]):
        with pytest.raises(ValueError, match=f"its partner {partner} has changed since"):
            train(out="run", algo=fails, partners=again, resume=True)


def test_a_run_does_not_go_on_from_other_weights_than_it_began_with(tmp_path):
    first = brief(tmp_path / "first", steps=500).folder
    brief(tmp_path / "run", init=first, callback=stop_at(600))
    first.rename(tmp_path / "old")
    brief(first, steps=500, seed=1)
    with pytest.raises(ValueError, match=r"its init .*first has changed since"):
        train(out=tmp_path / "run", resume=True)
    first.rename(tmp_path / "new")
    assert train(out=tmp_path / "run", resume=True).finished


def test_a_built_in_learner_is_known_by_its_source_and_goes_on_after_an_edit(tmp_path, monkeypatch):
    home = shutil.copytree(Path(registry.__file__).parent, tmp_path / "learners")
    monkeypatch.setattr(registry, "__file__", str(home / "registry.py"))
    before = {algo: learner_digest.__wrapped__(algo) for algo in ("ppo", "dqn")}
    cut = brief(tmp_path / "run", callback=stop_at(600))
    assert cut.about["fingerprints"]["algo"] == before["ppo"] != before["dqn"]
    assert cut.about["versions"]["coop-envs"] == coop_envs.__version__
    loss = home / "algorithms/on_policy.py"
    loss.write_text(loss.read_text().replace("return policy_loss +", "return 2 * policy_loss +"))
    monkeypatch.setattr("coop_agents.learners.trainer.learner_digest", learner_digest.__wrapped__)
    assert learner_digest.__wrapped__("dqn") == before["dqn"]
    run = train(out=cut.folder, resume=True)
    assert run.finished and run.about["fingerprints"]["algo"] is None


def first_legal(_, masks):
    return masks.argmax(1)


def test_an_earlier_releases_digests_of_code_are_unknown_and_those_of_weights_hold(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    trained_again(1)
    partners = ["a", first_legal, f"{__name__}:first_legal"]
    with pytest.raises(ZeroDivisionError):
        train(FAIRY, out="run", algo=fails, partners=partners)
    about = json.loads(Path("run/run.json").read_text())
    weights = about["fingerprints"]["partners"][0]
    about["fingerprints"] |= {"algo": "old", "partners": [weights, "old", "old"]}
    Path("run/run.json").write_text(json.dumps(about | {"format": 2}))
    with pytest.raises(ZeroDivisionError):
        train(out="run", algo=fails, partners=partners, resume=True)
    known = {"algo": None, "init": None, "partners": [weights, None, None]}
    assert Run("run").about["fingerprints"] == known and weights


def test_validation_games_sets_every_count_and_a_run_keeps_it(tmp_path):
    def counts(run):
        result = run.result()
        return [each["games"] for each in (result, result["random"], result["among_partners"])]

    for name, again in (("kept", None), ("raised", 30)):
        given = {"partners": ["random"], "validation_games": 8, "callback": stop_at(600)}
        brief(tmp_path / name, steps=1000, **given)
        run = train(out=tmp_path / name, resume=True, validation_games=again)
        assert counts(run) == [again or 8] * 3
        assert run.curve()[-1].mean_score == evaluate(FAIRY, run, 8, split="validation").mean_score
    unsaved = train(FAIRY, out=tmp_path / "own", algo=lambda job: "random", validation_games=3)
    assert unsaved.about["test"]["games"] == 3
    with pytest.raises(ValueError, match="validation_games must be"):
        brief(tmp_path / "none", validation_games=0)


def test_a_learner_that_was_mended_goes_on_but_is_like_no_other_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mended.py").write_text("def learn(job):\n    return 1 / 0\n")
    with pytest.raises(ZeroDivisionError):
        train(FAIRY, out="run", algo="mended:learn")
    assert Run("run").about["fingerprints"]["algo"] == source_digest("mended:learn") is not None
    del sys.modules["mended"]
    Path("mended.py").write_text("def learn(job):\n    return 'random'\n")
    assert train(out="run", algo="mended:learn", resume=True).about["fingerprints"]["algo"] is None
