"""A rollout and what is learned from it, as one CUDA graph."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from coop_envs.guards.checks import Refusal

from ..core.games import Diverged


@contextmanager
def updates_of(learner: Any) -> Iterator[Callable[[], None]]:
    """A function that makes an on-policy learner's next update. Its games are `DeviceGames`."""
    device = learner.games.batch.device
    streams = torch.get_device_module(device)
    streams.synchronize(device)
    # A graph cannot be captured on the default stream, and autograd remembers each weight's.
    with streams.stream(streams.Stream(device)):
        try:
            yield _Updates(learner)
        finally:
            streams.synchronize(device)


class _Updates:
    """The first update runs as it is, and so makes the optimiser's state. The second is captured.

    A replay repeats only the work on the device. So whatever changes between updates must lie in
    a tensor that stays where it is.
    """

    def __init__(self, learner: Any) -> None:
        self._learner, self._run, self._made = learner, self._update, 0
        self._left = torch.ones((), device=learner.device)

    def __call__(self) -> None:
        learner = self._learner
        learner.begin_rollout()
        self._left.fill_(learner.left)
        try:
            if self._made == 1 and learner.games.partners is None:
                learner.optimizer.param_groups[0]["capturable"] = True
                self._run = captured(self._update, learner.generator)
            self._run()
            learner.games.batch.check()
        except Refusal:  # of an illegal action: the mask has failed against the outputs
            raise Diverged from None
        self._made += 1
        learner.games.steps += learner.args.rollout

    def _update(self) -> None:
        learner = self._learner
        left, memories = learner.left, learner.memories
        learner.left = self._left
        learner.optimizer.param_groups[0]["lr"] = learner.args.learning_rate * self._left
        learner.games.begin_rollout(learner.generator)
        learner.learn(learner.play())
        learner.left, learner.memories = left, memories.copy_(learner.memories)


def captured(work: Callable[[], None], generator: torch.Generator) -> Callable[[], None]:
    """A function that does `work`, with the seed that `generator` has at that time."""
    gc.collect()  # an earlier run's graph must not be destroyed during this capture
    graph = torch.cuda.CUDAGraph()
    if torch.__version__ < "2.14":  # later ones register it as it is used
        graph.register_generator_state(generator)
    stream = torch.cuda.current_stream()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        work()
    return graph.replay
