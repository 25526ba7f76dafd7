"""Open tables, which anyone who reaches the server may set up. They are kept in memory only."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from starlette.exceptions import HTTPException

from coop_envs.apis.policy import Player, part
from coop_envs.core.task import Task, make_task
from coop_envs.guards.checks import Refusal
from coop_envs.registration import GAME_MODULES
from coop_envs.replay import Replay

from ..catalogue import policy_for
from ..policies.registry import AGENTS
from ..rooms import part_of
from .screen import Screen, drawn, heading, numbered
from .server import Message, Tokens, guide, play_move, require_current
from .table import PROGRAMS, CardTable, scores_of, secret_seed
from .turns import in_background, stepping_aside

USUAL_AGENTS = {
    "pupil": "learns your words",
    "adaptive": "learns how you play",
    "scripted": "plays by rules of thumb",
    "pretrained": "a trained network",
    "planner": "thinks ahead",
    "random": "plays anything",
}
ROUNDS = (1, 3, 5, 10)
MAX_TABLES = 200
IDLE_SECONDS = 3600  # after which a table may have to make room
AWAY_SECONDS = 15  # without a request from a person's page, after which their seat may be taken
_PLAYERS = range(2, 5)


@dataclass
class OpenTable:
    code: str  # in its link
    table: CardTable
    rounds: int
    seats: dict[str, int]  # by token
    cracked: Player | None = None  # the partner, if its code is to be cracked
    ready: set[int] = field(default_factory=set)  # the seats that asked for the next round
    seen: dict[int, float] = field(default_factory=dict)  # when each seat's page last asked
    played: float = field(default_factory=time.monotonic)

    @property
    def free_seats(self) -> list[int]:
        """First those that nobody has taken, then those of people who are away."""
        if len(self.table.people) == 1:  # nobody waits for them, and their page does not ask
            return []
        since = time.monotonic() - AWAY_SECONDS
        free = [seat for seat in self.table.people if self.seen.get(seat, since) <= since]
        return sorted(free, key=lambda seat: seat in self.seats.values())

    @property
    def has_next_round(self) -> bool:
        return self.table.over and self.table.round + 1 < self.rounds


class Lobby:
    """A browser chooses its partners among the specs in `agents`, by their numbers."""

    def __init__(self, agents: Sequence[str] = ()) -> None:
        self.agents, self._offers_codes = agents or list(USUAL_AGENTS), not agents
        self.tokens = Tokens(secrets.token_bytes(32))
        self.tables: dict[str, OpenTable] = {}  # by code
        self.requests = {
            "screen": self.screen,
            "partners": self.partners,
            "open": self.open,
            "join": self.join,
            "leave": self.leave,
            "move": self.move,
            "next": self.next_round,
            "replay": self.replay,
            "guide": lambda token, message: guide(self._seated(token)[1], message),
            "programs": self.programs,
        }
        self._tasks = {env_id: _tasks_of(env_id) for env_id in GAME_MODULES}
        self._players: dict[tuple[str, Task], Player | Refusal] = {}
        every = [task for tasks in self._tasks.values() for task in tasks.values()]
        for spec in agents:
            loaded = (self._player(spec, task) for task in every)
            player = next((p for p in loaded if isinstance(p, Player)), None)
            if player is None:
                raise Refusal(str(self._player(spec, every[0])))
            if part(player.policy, "origin").questions_partner:
                raise Refusal(f"{spec} questions its partner's policy, so no person can join it")

    def _player(self, spec: str, task: Task) -> Player | Refusal:
        """Loaded once for all tables; or the reason why it does not play the task."""
        if (spec, task) not in self._players:
            try:
                with stepping_aside():
                    self._players[spec, task] = Player(policy_for(spec, task), spec)
            except Refusal as reason:
                self._players[spec, task] = reason
        return self._players[spec, task]

    def _task(self, env_id: str, players: int) -> Task:
        task = self._tasks.get(env_id, {}).get(players)
        if task is None:
            raise HTTPException(400, "There is no such game, or none for so many players.")
        return task

    def _levels(self, task: Task) -> Sequence[Any]:
        """Of the codes that can be cracked."""
        can_crack = self._offers_codes and isinstance(self._player("generated", task), Player)
        return part_of(task.game, "scene").LEVELS if can_crack else ()

    def _offered(self, task: Task) -> dict[int, Player]:
        loaded = enumerate(self._player(spec, task) for spec in self.agents)
        return {number: player for number, player in loaded if isinstance(player, Player)}

    def tables_of(self, token: str, message: Message) -> set[str]:
        linked = {message.link.get("table", "")} & self.tables.keys()
        seated = (code for code, opened in self.tables.items() if token in opened.seats)
        return {_code_of(token), *linked, *seated}

    def screen(self, token: str, message: Message) -> dict[str, Any]:
        if any(token in opened.seats for opened in self.tables.values()):
            return self._table_screen(token, message.at)
        token, code = self.tokens.new(), message.link.get("table", "")
        opened = self.tables.get(code)
        if opened and opened.free_seats:
            entry = {"screen": "invitation", "token": token, "link": {"table": code}}
            return entry | heading(opened.table.env.game)
        return {
            "screen": "lobby",
            "token": token,
            "link": {"table": _code_of(token)},
            "notice": code and ("That table is full." if opened else "That table has closed."),
            "games": self._games(),
            "rounds": ROUNDS,
        }

    def _games(self) -> list[dict[str, Any]]:
        games: dict[str, dict[str, Any]] = {}
        for env_id, tasks in self._tasks.items():
            task = make_task(env_id, {})
            room = drawn(task.game)
            words = [w for w in re.findall("[A-Z][a-z]*", env_id) if w not in task.game.name]
            games.setdefault(task.game.name, heading(task.game) | {"ids": []})["ids"].append(
                {
                    "id": env_id,
                    "name": " ".join(words) or "Standard",
                    "summary": room.summary(task.game_options) if room else "",
                    "players": list(tasks),
                }
            )
        return [games[name] for name in sorted(games)]

    def partners(self, token: str, message: Message) -> dict[str, Any]:
        task = self._task(message.id, message.players)
        offered = self._offered(task).items()
        return {
            "agents": [{"number": n, "name": _described(player, task)} for n, player in offered],
            "levels": [{"name": level.name, "clue": level.clue} for level in self._levels(task)],
        }

    def open(self, token: str, message: Message) -> dict[str, Any]:
        if (code := _code_of(token)) in self.tables:  # a repeated request
            return self._table_screen(token)
        cracked = None if message.level is None else self._partner_to_crack(message)
        players = [None, cracked] if cracked else [None, *self._chosen(message)]
        if message.rounds not in ROUNDS:
            raise HTTPException(400, f"The number of rounds must be one of {ROUNDS}.")
        self._make_room()
        first = Replay(message.id, {"players": len(players)}, [], secret_seed())
        table = CardTable(players, secret_seed(), first)
        self.tables[code] = OpenTable(code, table, message.rounds, {token: 0}, cracked)
        return self._table_screen(token)

    def _chosen(self, message: Message) -> list[Player | None]:
        offered = self._offered(self._task(message.id, len(message.partners) + 1))
        if not set(message.partners) <= {None, *offered}:
            raise HTTPException(400, "That partner is not offered for this game.")
        return [None if n is None else offered[n] for n in message.partners]

    def _partner_to_crack(self, message: Message) -> Player:
        levels = dict(enumerate(self._levels(task := self._task(message.id, 2))))
        if message.level not in levels or message.partners:
            raise HTTPException(400, "That code is not offered for this game.")
        spec = f"{secrets.choice(levels[message.level].specs)}@code={secrets.randbelow(10**9)}"
        return Player(policy_for(spec, task), spec)

    def _make_room(self) -> None:
        if len(self.tables) >= MAX_TABLES:
            code = min(self.tables, key=lambda code: self.tables[code].played)
            if time.monotonic() - self.tables[code].played < IDLE_SECONDS:
                raise HTTPException(503, f"All {MAX_TABLES} tables are in use. Try again later.")
            in_background(self.tables.pop(code).table.end)

    def join(self, token: str, message: Message) -> dict[str, Any]:
        opened = self.tables.get(message.link.get("table", ""))
        if opened and opened.free_seats and token not in opened.seats:
            seat = opened.free_seats[0]
            others = {theirs: own for theirs, own in opened.seats.items() if own != seat}
            opened.seats = others | {token: seat}
        return self.screen(token, message)

    def leave(self, token: str, message: Message) -> dict[str, Any]:
        """The person may come back, until someone else has taken the seat."""
        opened, screen = self._seated(token)
        opened.seen.pop(screen.seat, None)
        return {}

    def move(self, token: str, message: Message) -> dict[str, Any]:
        opened, screen = self._seated(token)
        if opened.cracked and screen.table.legal(screen.seat):
            screen.table.meant[len(screen.table.game.actions)] = screen.table.hint(opened.cracked)
        play_move(screen, message)
        opened.played = time.monotonic()
        return self._table_screen(token, message.at)

    def next_round(self, token: str, message: Message) -> dict[str, Any]:
        """It begins when every person has asked for it, so that nobody misses an ending."""
        opened, screen = self._seated(token)
        require_current(message, screen.at)
        if not opened.has_next_round:
            raise HTTPException(400, "There is no next round to begin.")
        opened.ready.add(screen.seat)
        if len(opened.ready) == len(opened.seats):
            opened.ready.clear()
            last = opened.table.game
            opened.table.deal(Replay(last.env_id, last.options, [], secret_seed()))
        return self._table_screen(token, message.at)

    def replay(self, token: str, message: Message) -> dict[str, Any]:
        table = self._seated(token)[0].table
        round = table.round + 1 if message.round is None else message.round
        if not 1 <= round <= len(table.finished):
            raise HTTPException(400, "A game has a replay once it is over.")
        game = table.finished[round - 1]
        return {"name": f"{game.env_id}-round{round}.json", "text": game.text()}

    def programs(self, token: str, message: Message) -> dict[str, Any]:
        """What they score in the place of a person who has tried to crack a code."""
        opened, screen = self._seated(token)
        if opened.cracked is None or len(opened.table.finished) < opened.rounds:
            raise HTTPException(400, "The programs play once you have tried to crack a code.")
        rows = []
        for name, way in PROGRAMS.items():
            if isinstance(program := self._player(name, screen.task), Player):
                scores = scores_of([program, opened.cracked], 0, opened.table.finished)
                rows.append({"name": _name_of(program), "way": way, "scores": scores})
        return {"programs": rows}

    def _seated(self, token: str) -> tuple[OpenTable, Screen]:
        for opened in self.tables.values():
            if (seat := opened.seats.get(token)) is not None:
                names = [_name_of(player) for player in opened.table.players]
                names = ["You", "Robot"] if opened.cracked else names  # its spec has the code
                names[seat] = "You"
                return opened, Screen(opened.table, seat, numbered(names))
        raise HTTPException(404, "This table has closed, or your seat was taken. Please reload.")

    def _table_screen(self, token: str, known: str = "") -> dict[str, Any]:
        opened, screen = self._seated(token)
        table, is_ready = opened.table, screen.seat in opened.ready
        table.play_agents()  # at a game's start, or again after one has failed
        opened.seen[screen.seat] = time.monotonic()
        data = screen.data(known) | {
            "caption": f"Round {table.round + 1} of {opened.rounds}",
            "can_leave": True,
            "invitation": opened.code if opened.free_seats else None,
            "absent": opened.free_seats,
        }
        if table.over:
            data["ending"] = {
                "won": table.won,
                "scores": table.scores,
                "review": True,
                "next": "Next round" if opened.has_next_round and not is_ready else None,
                "is_last": not opened.has_next_round,
                "meanings": [] if opened.has_next_round else _meanings(screen, opened.cracked),
            }
        return data


def _name_of(player: Player | None) -> str:
    if player is None:
        return "Friend"
    return player.name.capitalize() if player.name in AGENTS else player.name


def _described(player: Player, task: Task) -> str:
    labels = getattr(drawn(task.game), "partner_labels", None)
    way = (USUAL_AGENTS | (labels(task.game_options) if labels else {})).get(player.name)
    return f"{_name_of(player)} ({way})" if way else _name_of(player)


def _meanings(screen: Screen, cracked: Any) -> list[dict[str, Any]]:
    """The code that was to be cracked, or what agents took this match's words to mean."""
    if cracked and screen.room:
        return [screen.room.revealed(cracked.policy.meanings()) | {"spec": cracked.name}]
    found = []
    for seat, player in enumerate(screen.table.players):
        ask = getattr(player and player.policy, "meanings", None)
        # The `meanings` of a generated partner are its own code, and take other arguments.
        is_learned = player and part(player.policy, "origin").memory == "match"
        if ask and is_learned and screen.room and (words := ask(screen.table.match.number, seat)):
            games = screen.table.finished
            found.append(screen.room.dictionary(screen.names[seat], words, games, screen.seat))
    return found


def _tasks_of(env_id: str) -> dict[int, Task]:
    """By the number of players."""
    tasks = {}
    for players in _PLAYERS:
        with suppress(Refusal):
            tasks[players] = make_task(env_id, {"players": players})
    return tasks


def _code_of(token: str) -> str:
    """The public code of the table that this secret token opens."""
    return hashlib.sha256(token.encode()).hexdigest()[:24]
