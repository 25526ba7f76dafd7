"""People and agents at one table in the terminal."""

import itertools
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from coop_envs.apis.policy import Player
from coop_envs.apis.prompts import rules_text
from coop_envs.core.task import make_task
from coop_envs.engine.positions import saved_options
from coop_envs.guards.checks import Refusal, at, shown, typed_keys, whole
from coop_envs.guards.files import read_json, require_new, write_file
from coop_envs.registration import known_id
from coop_envs.replay import Replay, for_editing, view

from ..catalogue import load
from ..console.output import say
from .table import CardTable

HELP = """\
Type an action's number or its words, or one of:
  hint                 what an agent would play
  table                show the table and the legal actions again
  rules                show the rules again
  save FILE            the game so far, for `coop replay FILE` or `coop play ID --state FILE`
  save position FILE   the position alone, for `coop play ID --state FILE`
  quit"""


def opening(env_id: str, options: dict[str, Any], seed: int | None, state: Path | None) -> Replay:
    """The game to sit down to: a new deal, or the position or saved game in the file `state`."""
    env_id = known_id(env_id)
    task = make_task(env_id, options)
    seed = None if seed is None else whole("seed", seed, 0)
    if state is None:
        return Replay(env_id, options, [], secrets.randbelow(10**9) if seed is None else seed)
    data = read_json(state)
    with at(state):
        if not (keys := typed_keys(data)):
            raise Refusal(f"expected a position or a saved game, not {shown(data)}")
        if "actions" in keys:
            saved = Replay.from_data(data)
            if saved.env_id != env_id:
                raise Refusal(f"it is a game of {saved.env_id}, not {env_id}")
            if options or seed is not None:
                raise Refusal("a saved game has its own options and seed; give no others")
            return saved
        options = options or saved_options(task, data)
        env = Replay(env_id, options, [], seed, data).start()
    return Replay(env_id, options, [], position=env.get_state())


class TerminalGame:
    """Plays `replay` on from its last action."""

    def __init__(
        self, replay: Replay, people: Sequence[int], agents: Sequence[str], hint: str
    ) -> None:
        env = replay.start()
        seats = range(env.task.players)
        people = [whole("seat", seat, 0, seats[-1]) for seat in people]
        others = [seat for seat in seats if seat not in people]
        if len(agents) not in (1, len(others)):
            raise Refusal(
                f"{len(agents)} agents for {len(others)} free seats; give one, or one for each"
            )
        specs = zip(others, itertools.cycle(agents))
        players = {seat: Player(load(spec, env), spec) for seat, spec in specs}
        self.adviser = Player(load(hint, env), hint)
        self.table = CardTable([players.get(seat) for seat in seats], replay.seed or 0, replay)
        self.env = self.table.env

    @property
    def _viewer(self) -> int:
        return self.table.actor if self.table.actor in self.table.people else self.table.people[0]

    def run(self) -> None:
        """Play until the game ends or the person leaves."""
        table, game = self.table, self.table.game
        names = (f"seat {s}: {p.name if p else 'you'}" for s, p in enumerate(table.players))
        seed = "" if game.seed is None else f", seed {game.seed}"
        say(f"{game.env_id}{seed}; {', '.join(names)}\n")
        if self.env.game.explain_rules is not None:
            say(f"{rules_text(self.env.task)}\n")
        say(HELP)
        try:
            while not table.over:
                viewer = self._viewer
                if table.agent is None:
                    self._show_table()
                    table.play(self._ask(f"seat {table.actor}> ", self._answer))
                else:
                    table.play_agent()
                say(table.told(len(game.actions) - 1, viewer))
            say(f"\n{view(self.env, 'ansi', self._viewer)}\n")
            self._ask("Type `save FILE` to keep this game, or Enter to leave> ", self._leave)
        except (EOFError, KeyboardInterrupt):
            say("\nGoodbye." if table.over else "\nLeft the game.")
        table.end()

    def _show_table(self) -> None:
        say(f"\n{view(self.env, 'ansi')}\n")
        for action in self.table.legal(self.table.actor):
            say(f"{action:>4}  {self.env.action_name(action)}")

    def _ask(self, prompt: str, understand: Callable[[str], int | None]) -> int:
        """Ask until a line is understood as a number. No mistake ends the game."""
        while True:
            line = input(prompt).strip()
            command, rest = _first_word(line)
            try:
                if command in ("quit", "exit", "q") and not rest:
                    raise EOFError
                if command == "save":
                    self._save(rest)
                    if self.table.over:
                        return 0
                elif (number := understand(line)) is not None:
                    return number
            except (ValueError, OSError) as error:
                say(error)

    def _answer(self, line: str) -> int | None:
        match line.casefold():
            case "" | "help" | "?":
                say(HELP)
            case "table":
                self._show_table()
            case "rules":
                say(rules_text(self.env.task))
            case "hint":
                action = self.table.hint(self.adviser)
                say(f"{self.adviser.name} would play {action}: {self.env.action_name(action)}")
            case _:
                action = self.env.parse_action(line)
                if self.env.action_masks()[action]:
                    return action
                say(f"{self.env.action_name(action)!r} is not legal now; `table` lists what is")
        return None

    def _leave(self, line: str) -> int | None:
        if line:
            say("The game is over.")
        return None if line else 0

    def _save(self, words: str) -> None:
        kind, rest = _first_word(words)
        name = (rest if kind == "position" else words).strip("\"'")
        if not name:
            raise Refusal("name the file: `save FILE` or `save position FILE`")
        path = require_new(Path(name).expanduser() if name.startswith("~/") else name)
        if kind != "position":
            self.table.game.save(path)
        elif self.table.over:
            raise Refusal("no game can start from a finished position; `save FILE` keeps it all")
        else:
            write_file(path, for_editing(self.env.get_state()) + "\n")
        say(f"Saved {path}")


def _first_word(line: str) -> tuple[str, str]:
    word, rest, *_ = [*line.split(maxsplit=1), "", ""]
    return word.casefold(), rest
