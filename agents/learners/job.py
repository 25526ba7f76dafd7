"""Training by a user's own learner, which is one function of a `Job`. None of this needs torch."""

import functools
import traceback
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from coop_envs.apis.policy import Policy, for_task
from coop_envs.core.task import Task, task_of
from coop_envs.engine.steps import NO_ACTION
from coop_envs.guards.checks import Refusal, WrongType, flag, shown, whole
from coop_envs.guards.files import write_file

from ..catalogue import policy_for
from ..console.extras import require
from ..console.values import count
from ..deals import first_seed
from ..evaluation.play import evaluate
from ..evaluation.result import Result
from ..evaluation.teams import is_list, listed
from ..policies.agent import Agent
from ..policies.feedforward import Network
from ..policies.layers import ACTIVATIONS
from ..policies.learned import Learned, transfer
from ..policies.onnx_network import MAX_MEMORY, onnx_policy
from ..policies.user_code import users_code
from ..store.about import MAX_MEMBERS, MAX_STEPS
from ..store.curve import MAX_ROWS
from ..store.run import CURVE, TRACEBACK, Run
from .plan import Plan
from .writer import RunWriter

_CHECKED_STEPS, _CHECKED_ROWS = 12, 64  # of real observations, on which a module is tried


class Job:
    """What a user's learner is given. It returns a policy, or a list with one for each member.

    Attributes:
        id: The env's id.
        options: All of the env's options, for `gym.make(job.id, **job.options)`.
        seed: For the learner's own generators.
        steps: How many steps of the env to train for.
        match: The games that are played with the same partners.
        hyperparameters: Whatever else was given, as it was typed.
        folder: The run's folder, in which the learner may keep files of its own.
        device: As given to `train`.
        threads: As given to `train`. It is for the learner to keep to them.
    """

    def __init__(self, plan: Plan, writer: RunWriter, device: str, threads: int) -> None:
        self.id, self.options, self.seed = plan.id, plan.task.options, plan.seed
        self.hyperparameters = plan.hyperparameters.model_dump()
        self.steps: int = self.hyperparameters.pop("steps")
        self.match, self.folder = plan.match, writer.folder
        self.device, self.threads = device, threads
        self._plan, self._writer = plan, writer
        self._envs_made = 0
        self._tasks: list[Task] = []  # of their batches, whose options the learner may have changed
        self._reported: dict[int, int] = {}  # by member, the steps of its last report

    def make_vec(self, num_envs: int, *, watch: bool = False, **arguments: Any) -> Any:
        """A Gymnasium batch on this run's training deals. Call its `reset` without a seed.

        Args:
            num_envs: How many games it plays at once.
            watch: Whether to see every step, as `SeatVectorEnv` describes. It needs partners.
                `steps` still counts only the learner's own, where `info["acting"]` is true.
            **arguments: For `gym.make_vec`, such as `autoreset_mode="SameStep"`, or
                `device=job.device` for torch tensors.

        In a run with partners it is a `SeatVectorEnv`, in which they play the other seats.
        """
        envs = self._plan.make_vec(num_envs, watch, **arguments)
        seed = first_seed("training", self.seed) + self._envs_made
        envs.reset(seed=seed)
        envs.action_space.seed(seed)
        self._envs_made += envs.num_envs
        self._tasks.append(task_of(envs))
        return envs

    def report(self, steps: int, policy: Any, member: int = 0) -> Any:
        """Play validation deals, with the run's partners if it has any, and add to the curve.

        Args:
            steps: How many steps the learner has trained this policy for in all.
            policy: As it is now. One that `network` made is also saved as a checkpoint.
            member: Whose curve it is. A list of policies is of the members from this one on.

        Returns:
            The `Result`, or for a list of policies a list of them.
        """
        steps, member = count("steps", steps, 0, MAX_STEPS), whole("member", member, 0)
        results = self._add(steps, dict(enumerate(self._policies_in(policy, member), member)))
        self._writer.show(min(steps, self.steps))
        return results if is_list(policy) else results[0]

    def network(
        self,
        module: Any,
        memory: int | None = None,
        *,
        watch: bool = False,
        activation: str | None = None,
        observation_dtype: Any = None,
    ) -> Policy:
        """A policy that the run can save, so that its folder is a spec like any other run's.

        Args:
            module: Any torch module from observations to logits; it is left as it is. Or the bare
                weights of linear layers: the first weight (outputs × inputs), its bias, and so on.
            memory: Its size, for a module that is called as
                `module(observations, memories) -> logits, memories`. A memory starts as zeros.
                Any module may also need `action_masks`, as booleans, and may also return a value.
            watch: Whether it is called at every step of its games, but not for their last
                observations, as `module(observations, previous_actions, memories)`.
            activation: What lies between the layers of bare weights, such as "relu" or "tanh".
            observation_dtype: Of the observations whose values the network takes. Unless given,
                that of the learner's batches.
        """
        task, last = self._plan.task, self._tasks[-1] if self._tasks else self._plan.task
        try:
            policy: Learned
            factors = self._input_factors(observation_dtype)
            if isinstance(module, Mapping) or not callable(module):
                policy = _from_weights(task, module, memory or watch, activation, factors)
            elif hasattr(module, "state_dict") and activation is None:
                size = 0 if memory is None else whole("memory", memory, 0, MAX_MEMORY)
                graph = self._exporter.export(module, size, flag("watch", watch), factors)
                policy = onnx_policy(task, graph, match=self.match, skip_forced=last.skip_forced)
            else:
                raise Refusal("it takes a torch module, or else bare weights and their activation=")
        except Refusal as refusal:
            raise Refusal(f"job.network: {refusal}") from refusal.__cause__
        if all(transfer(task, own.options) for own in self._tasks):
            policy.note(trained_with=transfer(task, last.options))
        return for_task(policy, task)

    @property
    def _dtypes(self) -> set[np.dtype]:
        return {task.observation_dtype for task in self._tasks}

    @functools.cached_property
    def _exporter(self) -> Any:
        require("train")
        from .export import Exporter

        options: dict[str, Any] = self.options | {"observation_dtype": "float32"}
        played: Any = evaluate(self.id, "random", _CHECKED_ROWS, 0, "training", True, **options)
        steps = played.trajectories
        previous = np.roll(np.where(steps["terminated"], NO_ACTION, steps["actions"]), 1)
        # A blank memory in mid-game could give outputs so wild that rounding fails the check.
        starts = np.flatnonzero(previous == NO_ACTION)
        rows = (starts + np.arange(_CHECKED_STEPS)[:, None]) % len(previous)
        seen = steps["observations"][rows], previous[rows], steps["action_masks"][rows]
        return Exporter(self._plan.task, *seen)

    def _input_factors(self, dtype: Any) -> np.ndarray:
        """What turns `float32` observations into the values that the learner's network takes."""
        task = self._plan.task
        if dtype is None and len(self._dtypes) > 1:
            raise Refusal("the batches have both types of observation; give observation_dtype=")
        if dtype is None:
            dtype = next(iter(self._dtypes), task.observation_dtype)
        is_int8 = Task(task.game, {"observation_dtype": dtype}).observation_dtype == np.int8
        return 1 / task.observation_scale if is_int8 else np.ones_like(task.observation_scale)

    def _policies_in(self, given: Any, first_member: int = 0) -> list[Policy]:
        given, task = listed(given), self._plan.task
        if not given or first_member + len(given) > MAX_MEMBERS:
            raise Refusal(f"a run has 1 to {MAX_MEMBERS:,} members, each with one policy")
        policies = [policy_for(each, task) for each in given]
        is_unmet = self._dtypes and task.observation_dtype not in self._dtypes
        if is_unmet and not all(isinstance(policy, Agent) for policy in policies):
            raise Refusal(
                f"this policy would get {task.observation_dtype} observations, and the learner's "
                "batches gave others: give observation_dtype to train (--set), not to job.make_vec"
            )
        return policies

    def _add(self, steps: int, policies: dict[int, Policy]) -> list[Result]:
        if steps < (last := max(self._reported.get(member, 0) for member in policies)):
            raise Refusal(
                f"job.report takes the steps so far, which cannot fall from {last:,} to {steps:,}"
            )
        if any(len(self._writer.curves[member]) >= MAX_ROWS for member in policies):
            raise Refusal(f"a curve holds at most {MAX_ROWS:,} points; report less often")
        results = self._writer.add_point(steps, policies)
        for member in policies.keys() - self._reported.keys():
            self._writer.drop_snapshots(member, steps)  # of an attempt that was stopped
        self._writer.save_snapshot(steps, policies)
        self._reported |= dict.fromkeys(policies, steps)
        return results

    def _end(self, returned: Any) -> list[Policy]:
        """Each curve ends with the policy that is judged."""
        policies = self._policies_in(returned)
        for member in self._writer.curves.keys() - self._reported.keys():
            del self._writer.curves[member]  # of an attempt that was stopped
        self._add(max([self.steps, *self._reported.values()]), dict(enumerate(policies)))
        return policies


class UsersTraining:
    """Making one checks all that can be checked before the run has a folder."""

    def __init__(self, plan: Plan, function: Any, device: str, threads: int, callback: Any) -> None:
        if not callable(function):
            raise WrongType(f"algo {plan.algo!r} must be a function, not {shown(function)}")
        for name, given in (("init", plan.init), ("callback", callback)):
            if given is not None:
                raise Refusal(f"{name} is for the built-in learners, not for {plan.algo}")
        self.plan, self.function, self.device, self.threads = plan, function, device, threads
        self.total = plan.hyperparameters.steps

    def learn(self, writer: RunWriter) -> list[Policy]:
        job = Job(self.plan, writer, self.device, self.threads)
        for run in Run(job.folder).each_member():  # the learner may go on from files of its own
            writer.curves[run.member] = run.curve() if (run.own_folder / CURVE).exists() else []
        (job.folder / TRACEBACK).unlink(missing_ok=True)
        try:
            with users_code():
                returned = self.function(job)
            if returned is None:
                raise Refusal(f"{self.plan.algo} returned nothing; a learner returns its policy")
            policies = job._end(returned)
        except Exception:
            write_file(job.folder / TRACEBACK, traceback.format_exc())
            raise
        if self.plan.partners and not job._envs_made:
            warnings.warn(
                f"{self.plan.algo} never called job.make_vec, so it did not meet its partners",
                stacklevel=3,
            )
        return policies


def _from_weights(
    task: Task, parameters: Any, memory: Any, activation: str | None, factors: np.ndarray
) -> Network:
    if activation is None or memory:
        raise Refusal(
            "bare weights do not say what lies between their layers. Pass the module itself or, "
            f"for linear layers without memory= or watch=, an activation=: {', '.join(ACTIVATIONS)}"
        )
    tensors = parameters.values() if isinstance(parameters, Mapping) else parameters
    detached = (each.detach().cpu() if hasattr(each, "detach") else each for each in tensors)
    arrays = [np.asarray(each, np.float32).copy() for each in detached]
    weights: dict[str, np.ndarray] = {}
    inputs = task.observation_size
    for index, (weight, bias) in enumerate(zip(arrays[::2], arrays[1::2], strict=False)):
        if bias.ndim != 1 or weight.shape != (len(bias), inputs):
            raise Refusal(
                f"layer {index} needs a weight of shape (outputs, {inputs}) and a bias of shape "
                f"(outputs,), not {weight.shape} and {bias.shape}"
            )
        weights |= {f"actor.{index}.weight": weight, f"actor.{index}.bias": bias}
        inputs = len(bias)
    if not arrays or len(arrays) % 2 or inputs != task.game.actions:
        raise Refusal(
            "it takes a weight and a bias for each layer, and the last layer has an output for "
            f"each of the {task.game.actions} actions"
        )
    if not all(np.isfinite(array).all() for array in arrays):
        raise Refusal("the parameters are not all finite")
    weights["actor.0.weight"] *= factors
    return Network(task, weights, activation=activation)
