"""Anyone's `model.onnx` is an agent, or is refused for what is wrong with it."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from playing import FAIRY, FROSTY, HIDDEN, run_python
from training_runs import few_games  # noqa: F401

from coop_agents import evaluate, load, train
from coop_agents.catalogue import files_of_spec, fingerprint, policy_for, resolve
from coop_agents.policies.onnx_files import save_onnx
from coop_envs.core.task import make_task

WEIGHTS = np.random.default_rng(0).normal(size=(80, 49)).astype(np.float32)
PRODUCT = helper.make_node("MatMul", ["x", "w"], ["y"])
OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")


def tensor(name, *shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape or None)


def saved(nodes=(PRODUCT,), weights=WEIGHTS, inputs=None, functions=(), outputs=("y",)):
    if isinstance(weights, np.ndarray):
        weights = [numpy_helper.from_array(weights, "w")]
    inputs, outputs = inputs or [tensor("x", "n", 80)], [tensor(name) for name in outputs]
    graph = helper.make_graph(nodes, "g", inputs, outputs, weights)
    model = helper.make_model(graph, opset_imports=OPSETS, ir_version=10, functions=functions)
    Path("model.onnx").write_bytes(model.SerializeToString())
    return "model.onnx"


def by_hand(observations, action_masks):
    return np.where(action_masks, observations @ WEIGHTS, -np.inf).argmax(1)


def games(team, **arguments):
    return evaluate(FAIRY, team, 40, **arguments).rows.tolist()


@pytest.mark.parametrize("rows", ["n", 1, 7])
def test_it_plays_its_best_legal_action_whatever_size_of_batch_it_was_made_for(rows):
    spec = saved(inputs=[tensor("x", rows, 80)])
    assert games(spec) == games(by_hand) == games(pickle.loads(pickle.dumps(load(spec, FAIRY))))
    assert games(f"{spec}@sample=true") == games(f"{spec}@sample=true", batch_size=3) != games(spec)


def test_one_that_takes_int8_gets_the_envs_own_numbers():
    nodes = [helper.make_node("Cast", ["raw"], ["x"], to=TensorProto.FLOAT), PRODUCT]
    spec = saved(nodes, inputs=[tensor("raw", "n", 80, kind=TensorProto.INT8)])
    assert games(spec) == games(by_hand, observation_dtype="int8") != games(by_hand)


def test_it_plays_a_legal_action_even_if_it_rules_them_all_out():
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["zeros"]),
        helper.make_node("Log", ["zeros"], ["y"]),
    ]
    assert games(saved(nodes, 0 * WEIGHTS)) == games(lambda _, masks: masks.argmax(1))


def test_its_memory_lasts_for_a_game_unless_it_is_told_that_it_trained_in_matches():
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["z"]),
        helper.make_node("Add", ["z", "m"], ["y"]),
        helper.make_node("Identity", ["y"], ["next"]),
    ]
    inputs = [tensor("x", "n", 80), tensor("m", "n", 49)]
    spec = saved(nodes, inputs=inputs, outputs=["y", "next"])
    forgetting, keeping = (np.array(games(each, match=2)) for each in (spec, f"{spec}@match=2"))
    assert (forgetting[:, 0] == keeping[:, 0]).all() and (forgetting[:, 1] != keeping[:, 1]).any()
    for each, memory in ((spec, "game"), (f"{spec}@match=2", "match")):
        assert evaluate(FAIRY, each, 1, match=2).played[0]["memory"] == memory
    with pytest.raises(ValueError, match=r"model\.onnx: match must be a whole number"):
        load(f"{spec}@match=0", FAIRY)


def after_product(operator):
    return [helper.make_node("MatMul", ["x", "w"], ["z"]), operator]


def test_match_is_refused_for_one_without_a_memory():
    with pytest.raises(ValueError, match="this network has none"):
        load(f"{saved()}@match=2", FAIRY)


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
def test_one_that_ends_in_a_softmax_is_sampled_by_its_probabilities(operator):
    expected = [games(f"{saved()}@sample={sample}") for sample in ("false", "true")]
    spec = saved(after_product(helper.make_node(operator, ["z"], ["y"])))
    assert [games(f"{spec}@sample={sample}") for sample in ("false", "true")] == expected


VALUE = helper.make_node("ReduceL1", ["y", "axes"], ["value"])
WITH_AXES = [numpy_helper.from_array(WEIGHTS, "w"), numpy_helper.from_array(np.array([1]), "axes")]


@pytest.mark.parametrize("outputs", [["y", "value"], ["value", "y"]])
def test_an_output_for_the_value_is_ignored(outputs):
    assert games(saved([PRODUCT, VALUE], WITH_AXES, outputs=outputs)) == games(by_hand)


@pytest.mark.parametrize("kind", [TensorProto.BOOL, TensorProto.FLOAT, TensorProto.INT64])
@pytest.mark.parametrize(("name", "outputs"), [("action_masks", ["y", "value"]), ("ok", ["y"])])
def test_an_input_for_the_masks_gets_them(kind, name, outputs):
    nodes = [
        helper.make_node("Cast", [name], ["legal"], to=TensorProto.FLOAT),
        helper.make_node("CumSum", ["legal", "axes"], ["rank"]),
        *after_product(helper.make_node("Add", ["z", "rank"], ["y"])),
        VALUE,
    ]
    inputs = [tensor("x", "n", 80), tensor(name, "n", 49, kind=kind)]

    def expected(seen, masks):
        return np.where(masks, seen @ WEIGHTS + masks.cumsum(1), -np.inf).argmax(1)

    assert games(saved(nodes, WITH_AXES, inputs, (), outputs)) == games(expected) != games(by_hand)


@pytest.mark.parametrize("outputs", [["y"], ["y", "value"]])
def test_the_masks_may_be_the_first_input(outputs):
    inputs = [tensor("action_mask", "n", 49), tensor("x", "n", 80)]
    assert games(saved([PRODUCT, VALUE], WITH_AXES, inputs, (), outputs)) == games(by_hand)


def test_an_input_that_could_be_masks_or_a_memory_is_refused_unless_a_run_has_stored_it():
    nodes = [PRODUCT, helper.make_node("Softmax", ["y"], ["chances"])]
    inputs = [tensor("x", "n", 80), tensor("legal", "n", 49)]
    spec = saved(nodes, inputs=inputs, outputs=["y", "chances"])
    with pytest.raises(ValueError, match=r"'legal' could be action masks or a memory.* not both"):
        load(spec, FAIRY)
    save_onnx(Path("stored.onnx"), Path(spec), {})
    assert games("stored.onnx") == games(by_hand)


def test_it_may_have_two_memories_beside_masks_and_a_value():
    nodes = [
        *after_product(helper.make_node("Add", ["z", "c"], ["y"])),
        helper.make_node("Identity", ["z"], ["next_h"]),
        helper.make_node("Identity", ["h"], ["next_c"]),
        VALUE,
    ]
    inputs = [tensor("x", "n", 80), *(tensor(name, "n", 49) for name in ("h", "mask", "c"))]
    spec, seen = saved(nodes, WITH_AXES, inputs, (), ["y", "value", "next_h", "next_c"]), {}

    def two_steps_late(observations, masks, context):
        logits = observations @ WEIGHTS
        for row, key in enumerate(zip(context.game, context.seat, strict=True)):
            seen.setdefault(key, [0, 0]).append(logits[row].copy())
            logits[row] += seen[key][-3]
        return np.where(masks, logits, -np.inf).argmax(1)

    assert games(spec) == games(two_steps_late) != games(by_hand)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            {"inputs": [tensor("x", "n", 80), tensor("a", "n", 49), tensor("b", "n", 49)]},
            "takes x .* a .* b .* gives y",
        ),
        ({"inputs": [tensor("x", 80)]}, r"takes x tensor\(float\) \[80\]"),
        ({"inputs": [tensor("x", "n", 79)], "weights": WEIGHTS[1:]}, "79 features.* have 80"),
        ({"weights": WEIGHTS[:, 1:]}, r"gives shapes \[\(32, 48\)\] where .* \[\(32, 49\)\]"),
        ({"weights": WEIGHTS * np.nan}, "NaN"),
        ({"nodes": after_product(helper.make_node("Softmax", ["z"], ["y"], axis=0))}, "other rows"),
        ({"nodes": after_product(helper.make_node("RandomNormalLike", ["z"], ["y"]))}, "on chance"),
        ({"nodes": after_product(helper.make_node("Unheard", ["z"], ["y"]))}, "cannot load"),
    ],
)
def test_one_that_is_no_policy_of_this_game_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=rf"model\.onnx: .*{cause}"):
        load(saved(**arguments), FAIRY)


def test_a_missing_or_broken_file_is_named():
    with pytest.raises(ValueError, match=r"model\.onnx is missing"):
        load("model.onnx", FAIRY)
    Path("model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ValueError, match=r"model\.onnx: onnxruntime cannot load"):
        load("model.onnx", FAIRY)


def with_weights_in(location, place):
    weights = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=WEIGHTS.shape)
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=location)
    if place == "graph":
        return saved(weights=[weights])
    nodes = [helper.make_node("Constant", [], ["w"], value=weights), PRODUCT]
    if place == "function":
        function = helper.make_function("own", "f", ["x"], ["y"], nodes, OPSETS)
        return saved([helper.make_node("f", ["x"], ["y"], domain="own")], [], functions=[function])
    product = helper.make_node("MatMul", ["x", "w"], ["z"])
    branch = helper.make_graph([product], "branch", [], [tensor("z")], [weights])
    choice = helper.make_node("If", ["yes"], ["y"], then_branch=branch, else_branch=branch)
    return saved([choice], [numpy_helper.from_array(np.array(True), "yes")])


@pytest.mark.parametrize("place", ["graph", "subgraph", "function"])
def test_its_weights_may_lie_beside_it_and_nowhere_else(tmp_path, place):
    WEIGHTS.tofile("beside.bin")
    WEIGHTS.tofile(tmp_path / "outside.bin")
    Path("link.bin").symlink_to("../outside.bin")
    Path("up").symlink_to("..")
    assert games(with_weights_in("beside.bin", place)) == games(by_hand)
    for location in ("../outside.bin", str(tmp_path / "outside.bin"), "link.bin", "up/outside.bin"):
        with pytest.raises(ValueError, match="leads outside its own folder"):
            load(with_weights_in(location, place), FAIRY)
    with pytest.raises(ValueError, match=r"'lost\.bin', and there is no such file"):
        load(with_weights_in("lost.bin", place), FAIRY)


def test_the_weights_beside_it_travel_with_it_and_count_in_its_fingerprint(tmp_path):
    WEIGHTS.tofile("beside.bin")
    task = make_task(FAIRY, {})
    spec = resolve(with_weights_in("beside.bin", "graph"), task)
    before = fingerprint(spec, task)
    for name, content in files_of_spec(spec).items():
        (tmp_path / name).write_bytes(content)
    (-WEIGHTS).tofile("beside.bin")
    assert fingerprint(spec, task) != before
    assert games(policy_for(spec.moved_to(tmp_path), task)) == games(by_hand)


@pytest.mark.filterwarnings("ignore:.*other options")
def test_a_run_knows_its_game_its_options_and_when_its_file_is_damaged():
    size, actions = make_task(FROSTY, {}).observation_size, 73
    saved(weights=np.ones((size, actions), np.float32), inputs=[tensor("x", "n", size)])
    path = train(FROSTY, 1, out="run", algo=lambda job: "model.onnx").policy_file()
    onnx.checker.check_model(onnx.shape_inference.infer_shapes(onnx.load(path)))
    for team in ("run", str(path), load("run", FROSTY)):
        (played,) = evaluate(HIDDEN, team, 2).summary()["played"]
        assert played["trained_with"]["hidden_hands"] is False
    with pytest.raises(ValueError, match="trained on FrostyParade, not on FairyGarden"):
        load(str(path), FAIRY)
    one, two = np.float32(1).tobytes(), np.float32(2).tobytes()
    path.write_bytes(path.read_bytes().replace(one * 2, one + two, 1))
    with pytest.raises(ValueError, match=r"policy\.onnx is damaged"):
        load("run", FROSTY)


def test_onnxruntime_starts_without_telemetry_and_the_environment_stays_as_it_was(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    program = """
import os, sys, coop_agents
class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
            sys.exit()
sys.meta_path.insert(0, Watch())
try:
    coop_agents.load(sys.argv[1], sys.argv[2])
finally:
    print(os.environ.get("ORT_DISABLE_TELEMETRY"))
"""
    printed = run_python("-c", program, str(Path(saved()).resolve()), FAIRY).stdout
    assert printed.split() == ["1", "None"]
