"""One game as a PettingZoo environment, with an agent a seat: in turns, or in parallel."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.env import AECIterable

from ..core.task import Task
from ..engine.batch import warn_of_step_after_end
from ..guards.checks import Refusal, WrongType, shown, unknown
from ..registration import GAME_MODULES, known_id
from .attributes import WithTask, step_limit, task_of_part
from .env import METADATA, CardGameEnv, checked_render_mode, reset_needed

Observation = dict[str, np.ndarray]
Infos = dict[str, dict[str, Any]]


class _Seats(WithTask):
    """What the two forms share: the single env, the agents and their spaces."""

    task: Task = task_of_part("_env")

    def __init__(self, id: str, max_episode_steps: int | None = None, **options: Any) -> None:
        if "max_cycles" in options:
            raise WrongType(
                "max_cycles has no meaning here, since seats do not act in cycles; "
                "max_episode_steps truncates a game after so many moves"
            )
        env_id, limit = known_id(id), step_limit(max_episode_steps)
        presets = gymnasium.spec(env_id).kwargs
        env: CardGameEnv = import_module(GAME_MODULES[env_id]).Env(**presets | options)
        self._env = env
        self._wrapped: Any = env if limit is None else TimeLimit(env, limit)
        self.metadata = METADATA | {"name": env_id, "is_parallelizable": False}
        self.possible_agents = [f"player_{seat}" for seat in range(self.task.players)]
        self.agents: list[str] = []
        self.observation_parts = env.observation_parts
        self.state_space = self.task.observation_space()
        actions = self.task.game.actions
        # Equal spaces, but an object for each agent, so that each can be seeded alone.
        self.action_spaces: dict[str, spaces.Space] = {}
        self.observation_spaces: dict[str, spaces.Space] = {}
        for agent in self.possible_agents:
            view, mask = self.task.observation_space(), spaces.Box(0, 1, (actions,), np.int8)
            self.observation_spaces[agent] = spaces.Dict(observation=view, action_mask=mask)
            self.action_spaces[agent] = spaces.Discrete(actions)
        self._actor = ""  # until the first reset
        self._unclaimed: Observation | None = None  # the actor's, until someone asks for it

    @property
    def render_mode(self) -> str | None:
        return self._env.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._env.render_mode = checked_render_mode(mode)

    def _note(self, observation: np.ndarray, info: dict[str, Any]) -> Infos:
        """Keep what the single env returned, and make each agent's info from it."""
        # TorchRL fails on a mask that is in both the observation and the info.
        self._unclaimed = {"observation": observation, "action_mask": info.pop("action_mask")}
        self._actor = self.possible_agents[info["seat"]]
        infos = {}
        for agent in self.agents:
            infos[agent] = info.copy()
        return infos

    def _deal(self, seed: int | None, options: dict[str, Any] | None) -> Infos:
        observation, info = self._wrapped.reset(seed=seed, options=options)
        self.agents = self.possible_agents.copy()
        return self._note(observation, info)

    def observe(self, agent: str) -> Observation:
        """What `agent` sees now, in new arrays. A waiting seat's only legal action is 0."""
        observation = self._unclaimed
        if agent == self._actor and observation is not None:
            self._unclaimed = None
            return observation
        if agent not in self.possible_agents:
            raise Refusal(unknown("agent", agent, self.possible_agents))
        view = self._env.observe(self.possible_agents.index(agent))
        if agent == self._actor:
            mask = self._env.action_masks().astype(np.int8)
        else:
            mask = np.zeros(self.task.game.actions, np.int8)
            mask[0] = 1
        return {"observation": view, "action_mask": mask}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def state(self, seat: int | str = 0) -> np.ndarray:
        """For centralised critics: what `seat`, or the "actor", would see with nothing hidden."""
        return self._env.state(seat)

    def action_name(self, action: Any) -> str:
        """The name of the acting seat's `action`, a number, in the current position."""
        return self._env.action_name(action)

    def parse_action(self, text: str) -> int:
        """The action that `text` names or numbers, in any letter case."""
        return self._env.parse_action(text)

    def get_state(self) -> dict[str, Any]:
        """The position as JSON data, for `reset(options={"state": ...})`."""
        return self._env.get_state()

    def resample(self, seed: int | None = None) -> None:
        """Deal afresh all that the acting seat cannot see. A `seed` fixes how."""
        self._env.resample(seed)

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()


class CardGameAECEnv(_Seats, AECEnv[str, Observation, Any]):
    """A PettingZoo AEC env: agents act one at a time, and each gets the team's reward.

    Args:
        id: An id, as for `gym.make`.
        **options: What `gym.make` takes: `render_mode`, `max_episode_steps` and the game's options.
    """

    def __init__(self, id: str, **options: Any) -> None:
        super().__init__(id, **options)
        self.agent_selection = self.possible_agents[0]
        self._start_accounts({})

    def _start_accounts(self, infos: Infos) -> None:
        self.infos = infos
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal the game of `seed`, or start from the position in `options["state"]`."""
        self._start_accounts(self._deal(seed, options))
        self.agent_selection = self._actor

    def step(self, action: Any) -> None:
        """Play `action` for `agent_selection`. Once the game is over, each agent steps `None`."""
        agent = self.agent_selection
        # Wrappers end a game by writing into these two.
        if not self.agents or self.terminations[agent] or self.truncations[agent]:
            self._step_without_game(action)
            return
        observation, reward, terminated, truncated, info = self._wrapped.step(action)
        owed = self._cumulative_rewards
        owed[self._actor] = 0.0
        if reward:
            for agent in owed:
                owed[agent] += reward
        self.rewards = dict.fromkeys(owed, reward)
        self.infos = self._note(observation, info)
        self.agent_selection = self._actor
        if terminated:
            self.terminations = dict.fromkeys(owed, True)
        if truncated:
            self.truncations = dict.fromkeys(owed, True)

    def _step_without_game(self, action: Any) -> None:
        if not self._actor:
            raise reset_needed()
        if self.agents:
            self._was_dead_step(action)
        else:
            warn_of_step_after_end()

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise reset_needed()
        agent = self.agent_selection
        observation = self.observe(agent) if observe else None
        reward = self._cumulative_rewards[agent]
        terminated, truncated = self.terminations[agent], self.truncations[agent]
        return observation, reward, terminated, truncated, self.infos[agent]

    def agent_iter(self, max_iter: int = 2**63) -> AECIterable:
        if not self._actor:
            raise reset_needed()
        return super().agent_iter(max_iter)


class CardGameParallelEnv(_Seats, ParallelEnv[str, Observation, Any]):
    """A PettingZoo Parallel env. A step is one seat's move: others' actions may be left out.

    Args:
        id: An id, as for `gym.make`.
        **options: What `gym.make` takes: `render_mode`, `max_episode_steps` and the game's options.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        """Deal the game of `seed`, or start from the position in `options["state"]`."""
        infos = self._deal(seed, options)
        return {agent: self.observe(agent) for agent in self.agents}, infos

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the acting seat's entry of `actions`, a mapping from agents to actions."""
        agents = self.agents
        if not self._actor:
            raise reset_needed()
        if not agents:
            warn_of_step_after_end()
            return {}, {}, {}, {}, {}
        if not isinstance(actions, Mapping) or self._actor not in actions:
            raise Refusal(f"{self._actor!r} is to act, but has no action in {shown(actions)}")
        observation, reward, terminated, truncated, info = self._wrapped.step(actions[self._actor])
        infos = self._note(observation, info)
        if terminated or truncated:
            self.agents = []
        observations = {agent: self.observe(agent) for agent in agents}
        rewards, terminations = dict.fromkeys(agents, reward), dict.fromkeys(agents, terminated)
        return observations, rewards, terminations, dict.fromkeys(agents, truncated), infos


aec_env, parallel_env = CardGameAECEnv, CardGameParallelEnv
