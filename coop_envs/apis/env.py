"""One game as a Gymnasium environment, in which one stream of steps plays every seat."""

import copy
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding

from ..compiler.jit import Direct
from ..core.game import PLAYING, WIN, Game
from ..core.records import Record
from ..core.rng import seed_keys
from ..core.task import Task
from ..engine.actions import as_action, parse_action, refusal
from ..engine.batch import Batch, warn_of_illegal_action, warn_of_step_after_end
from ..engine.positions import read_position, write_position
from ..engine.steps import WAIT
from ..guards.checks import Refusal, one_of, whole
from .attributes import WithTask, add_direct_base, add_option_attributes, task_of_part
from .resets import first_seed, reset_options, seed_from_generator

RENDER_MODES = ["ansi", "human", "rgb_array"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 1}

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


def render(task: Task, state: Record, mode: str | None, seat: int | None = None) -> Any:
    """The game as `seat` sees it; by default, the seat that acts next."""
    viewer = int(state.actor) if seat is None else seat
    if mode is None:
        gymnasium.logger.warn("render() shows nothing unless the env is made with a render_mode")
        return None
    if mode == "rgb_array":
        return task.game.render_picture(state, task.game_options, viewer)
    text = task.game.render_text(state, task.game_options, viewer)
    if mode == "ansi":
        return text
    print(text, end="\n\n")
    return None


def reset_needed() -> Exception:
    return gymnasium.error.ResetNeeded("there is no game yet: call reset() first")


class CardGameEnv(WithTask, gymnasium.Env[np.ndarray, Any]):
    """Each observation is from the seat that acts next, and the reward is the team's.

    Args:
        render_mode: `"ansi"` for text, `"rgb_array"` for a picture, or `"human"` to print the
            text after each step.
        **options: The game's own options, which its `Env` lists, and those of every game:

            - `reward`: `"score"` pays 1 for each point, `"win"` 1 for a win, and `"shaped"` a
              signal for learning.
            - `on_illegal`: an illegal action makes the team `"lose"`, or `"raise"`s an error.
            - `skip_forced`: whether the env plays the steps that have one legal action.
            - `observation_dtype`: `"float32"`, or `"int8"` for whole numbers, to be multiplied
              by `observation_scale`.
    """

    game: ClassVar[Game]
    metadata = METADATA
    task: Task = task_of_part("_batch")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        add_direct_base(cls, gymnasium.Env)
        if hasattr(cls, "game"):
            add_option_attributes(cls.game)

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self._batch = Batch(Task(self.game, options), 1)
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space = self.task.observation_space()
        self.action_space = spaces.Discrete(self.game.actions)
        self.observation_parts = self.task.observation_parts
        self._outcome: int | None = None  # until the first reset
        self._bind()

    def _bind(self) -> None:
        """Set up what `step` would otherwise look up or allocate at every call."""
        batch, task = self._batch, self.task
        observations = np.empty((1, task.observation_size), task.observation_dtype)
        masks = np.empty((1, self.game.actions), np.int8)
        buffers = (batch.states, task.packed, batch.scratch(), observations.view(np.int8), masks)
        self._hot = (Direct(batch.kernels.step_one), *buffers, observations[0], masks[0])
        self._actions, self._raises = self.game.actions, task.on_illegal == "raise"
        self._mask = self._batch.states["legal"][0]  # a view, so always up to date

    def _take_over(self, states: np.ndarray, seed: int | None) -> None:
        """Play on this array of one state, which belongs to a larger batch."""
        self._batch = copy.copy(self._batch)
        self._batch.states, self._outcome = states, int(states[0].outcome)
        self._np_random, self._np_random_seed = seeding.np_random(seed)
        self._bind()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal a game, or start from a position.

        Args:
            seed: Fixes this game and the deals of all later resets.
            options: `{"state": position}` starts from a position, such as `get_state` returns.
        """
        states, position = self._batch.states, reset_options(options).get("state")
        seed = None if seed is None else whole("seed", seed, 0)
        is_seeded = seed is not None
        deal_seed = seed if is_seeded else seed_from_generator(self)
        if deal_seed is None and self._outcome is None:
            seed = deal_seed = first_seed()
        if position is not None:
            key = states["deals"]["rng"][0] if deal_seed is None else seed_keys(deal_seed)[0]
            states[:] = read_position(self.task, position, key, reseed=is_seeded)
        else:
            if deal_seed is not None:
                states["deals"]["rng"] = seed_keys(deal_seed)
            self._batch.deal()
        super().reset(seed=seed)
        observation, _, _, _, info = self._play(WAIT)
        return observation, info

    def step(self, action: Any) -> Step:
        """Play `action`, a whole number, for the seat that acts."""
        if type(action) is not int or not 0 <= action < self._actions:
            action = as_action(action, self._actions)
        if self._outcome != PLAYING:
            if self._outcome is None:
                raise reset_needed()
            warn_of_step_after_end()
            action = WAIT
        elif self._raises and not self._mask[action]:
            raise Refusal(refusal(self.task, self.record, action))
        return self._play(action)

    def _play(self, action: int) -> Step:
        kernel, states, packed, views, observations, masks, observation, mask = self._hot
        reward, outcome, seat, score, illegal = kernel.call(
            states, packed, action, views, observations, masks
        )
        self._outcome = outcome
        if illegal:
            warn_of_illegal_action()
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask.copy(),
            "seat": seat,
            "score": score,
            "is_success": outcome == WIN,
            "illegal_action": illegal,
        }
        return observation.copy(), reward, outcome != PLAYING, False, info

    @property
    def record(self) -> Record:
        """The state that the rules work on. It is for this project's own agents and tools."""
        return self._started.states[0]

    @property
    def batch(self) -> Batch:
        """The engine behind it, with this one game. It too is for this project's own use."""
        return self._started

    @property
    def _started(self) -> Batch:
        if self._outcome is None:
            raise reset_needed()
        return self._batch

    def action_masks(self) -> np.ndarray:
        """Which actions are legal, as booleans."""
        if self._outcome is None:
            raise reset_needed()
        return self._mask != 0

    def action_name(self, action: Any) -> str:
        """The name of `action`, a number, in the current position."""
        return self.game.action_name(
            self.record, self.task.game_options, as_action(action, self._actions)
        )

    def parse_action(self, text: str) -> int:
        """The action that `text` names or numbers, in any letter case."""
        return parse_action(self.task, self.record, text)

    def observe(self, seat: int | str) -> np.ndarray:
        """What `seat` sees now, whether or not it is to act; or what the "actor" sees."""
        return self._started.observe(seat)[0]

    def state(self, seat: int | str = 0) -> np.ndarray:
        """For centralised critics: what `seat`, or the "actor", would see with nothing hidden."""
        return self._started.critic_state(seat)[0]

    def get_state(self) -> dict[str, Any]:
        """The position as JSON data, for `reset(options={"state": ...})`."""
        return write_position(self.task, self.record)

    def resample(self, seed: int | None = None) -> None:
        """Deal afresh all that the acting seat cannot see. A `seed` fixes how."""
        self._started.resample(seed)

    def render(self) -> Any:
        return render(self.task, self.record, self.render_mode)

    def render_for(self, seat: int, mode: str | None) -> Any:
        """The game as `seat` sees it, in one of the render modes."""
        return render(self.task, self.record, mode, seat)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_hot", "_mask")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._bind()


def name_as_seen(env: CardGameEnv, action: int, seat: int | None) -> str:
    """The name of the action about to be taken, as `seat` perceives it."""
    if seat is not None and env.game.action_as_seen is not None:
        action = env.game.action_as_seen(env.record, env.task.game_options, action, seat)
    return env.action_name(action)
