"""A participant's way through an experiment. The database decides; tables in memory are a cache."""

import hashlib
import re
import string
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from markdown_it import MarkdownIt
from starlette.exceptions import HTTPException

from coop_envs.apis.policy import Player
from coop_envs.replay import Replay

from ...console.output import tell
from ..screen import Screen, numbered
from ..server import Message, Tokens, guide, play_move, require_current
from ..table import CardTable
from ..turns import in_background
from .database import Database
from .design import PRACTICE, agents_seed, deal_name, next_slot, partner_of, seed_of, stages
from .file import Experiment, Question
from .report import files_naming
from .tracks import is_track, track_partner

MAX_ANSWER = 2000  # characters
_CACHED_AGENTS = 1000  # seats, of all the tables in memory
_REMEMBERED_CHOICES = 100_000
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
# Without "code", a text that is indented in its file is still prose.
_MARKDOWN = MarkdownIt("js-default").disable(["code", "image"])  # with tables, without HTML

Participant = dict[str, Any]
Rows = Iterator[tuple[Any, ...]]  # to store, each after the name of its table


class ExperimentSite:
    def __init__(
        self, experiment: Experiment, players: Mapping[str, Player], database: Database
    ) -> None:
        self.experiment, self.players, self.database = experiment, players, database
        self.stages, self.seats = stages(experiment), experiment.checked_task().players
        self._secret = bytes.fromhex(database.about["secret"])
        self._pictures = database.about["pictures"]
        self.tokens = Tokens(hashlib.sha256(b"tokens" + self._secret).digest())
        self._tables: dict[tuple[int, int], CardTable] = {}  # by participant and stage
        self._choices: dict[str, float] = {}  # by token, when it last agreed or declined
        changes = {"move": self._move, "next": self._next, "answer": self._answer}
        self.requests = {"screen": self.screen, "consent": self.consent, "decline": self.decline}
        self.requests |= {name: partial(self._stored, change) for name, change in changes.items()}
        self.requests["guide"] = self._guide

    def tables_of(self, token: str, message: Message) -> set[str]:
        return {token}

    # Arriving.

    def screen(self, token: str, message: Message) -> dict[str, Any]:
        self.database.empty_log()  # a reader may have kept a decline from doing so
        if who := self._participant(token):
            return self._screen_of(who, message.at) | {"participant": who["id"]}
        name = self._newcomer(message)
        return {
            "screen": "consent",
            "participant": name,
            "title": self.experiment.title,
            "html": _markdown(self.experiment.texts.consent),
            "link": {self.experiment.id_parameter: name},
            "token": self.tokens.new(),
        }

    def consent(self, token: str, message: Message) -> dict[str, Any]:
        if self._is_last_choice(token, message) and not self._participant(token):
            name, now = self._newcomer(message), time.time()
            with self.database.connection:
                row = None, name, _digest(token), self._free_slot(now), 0, now, now
                self.database.add("participants", *row)
        return self._after_choice(token, message)

    def decline(self, token: str, message: Message) -> dict[str, Any]:
        """It undoes a consent, as from another tab, but only until the first move."""
        who = self._participant(token)
        if self._is_last_choice(token, message) and who and not self._has_played(who):
            self._drop(who["number"], who["stage"])
            self.database.forget(who["number"])
            for path in files_naming(self.database.folder, who["id"]):
                tell(f"note: {who['id']} has declined and is deleted, but {path} still has that id")
        return self._after_choice(token, message)

    def _has_played(self, who: Participant) -> bool:
        kind, match = self.stages[who["stage"]]
        if match != PRACTICE:
            return kind != "instructions"
        return any(p.state.actor == self.experiment.seat for p in self._table(who).positions[:-1])

    def _is_last_choice(self, token: str, message: Message) -> bool:
        """Requests are repeated until they are answered, so an earlier choice may arrive later."""
        self._choices[token] = last = max(message.time, self._choices.pop(token, message.time))
        if len(self._choices) > _REMEMBERED_CHOICES:
            del self._choices[next(iter(self._choices))]
        return message.time == last

    def _after_choice(self, token: str, message: Message) -> dict[str, Any]:
        if self._participant(token):
            return self.screen(token, message)
        url = _with_id(self.experiment.decline_url, self._unused_id(message))
        return {"screen": "declined", "title": self.experiment.title, "url": url}

    def _participant(self, token: str) -> Participant | None:
        found = self.database.rows("SELECT * FROM participants WHERE token = ?", _digest(token))
        return dict(found[0]) if found else None

    def _newcomer(self, message: Message) -> str:
        """The id in the link, if it may begin."""
        name = self._unused_id(message)
        [[count]] = self.database.rows("SELECT count(*) FROM participants")
        if count >= self.experiment.max_participants:
            raise HTTPException(403, "This study is full. Thank you for your interest.")
        return name

    def _unused_id(self, message: Message) -> str:
        parameter = self.experiment.id_parameter
        name = message.link.get(parameter, "").strip()
        if not _ID.fullmatch(name):
            wanted = f"?{parameter}= and your id, of up to 64 letters, digits, '-', '_' or '.'"
            raise HTTPException(400, f"Please use the link that you were sent. It needs {wanted}.")
        for [stage] in self.database.rows("SELECT stage FROM participants WHERE id = ?", name):
            news = "begun in another browser. Please go on there. If you cannot"
            if self.stages[stage].kind == "done":
                news = "finished this study, in another browser. If you lack the completion code"
            advice = "or it was not you, tell the researcher"
            raise HTTPException(403, f"The id {name} has {news}, {advice}.")
        return name

    def _free_slot(self, now: float) -> int:
        """A drop-out's slot is given out again, so that the squares get completed."""
        query = "SELECT slot FROM participants WHERE stage = ? OR last_active > ?"
        since = now - 60 * self.experiment.idle_minutes
        held = [row["slot"] for row in self.database.rows(query, len(self.stages) - 1, since)]
        return next_slot(held, len(self.experiment.partners))

    # Going on.

    def _stored(
        self, change: Callable[[Participant, Message], Rows], token: str, message: Message
    ) -> dict[str, Any]:
        """Make a change whole or not at all, and answer only once it is on the disk."""
        who = self._seated(token)
        require_current(message, self._at(who))
        number, stage = who["number"], who["stage"]
        try:
            rows = list(change(who, message))  # first, as others write while a partner thinks
            with self.database.connection:
                for row in rows:
                    self.database.add(*row)
                query = "UPDATE participants SET stage = ?, last_active = ? WHERE number = ?"
                self.database.rows(query, who["stage"], time.time(), number)
        except HTTPException:
            raise
        except BaseException:  # a table may be ahead of the disk now
            for own in (stage, stage + 1):
                self._drop(number, own)
            raise
        return self.screen(token, message)

    def _seated(self, token: str) -> Participant:
        who = self._participant(token)
        if who is None:
            raise HTTPException(403, "This page has no seat here. Please reload it.")
        return who

    def _guide(self, token: str, message: Message) -> dict[str, Any]:
        self._require(who := self._seated(token), "match")
        return guide(self._table_screen(who), message)

    def _move(self, who: Participant, message: Message) -> Rows:
        self._require(who, "match")
        screen, arrived = self._table_screen(who), time.time()
        step = len(screen.table.game.actions)
        play_move(screen, message)
        game = who["number"], self._match(who), screen.table.round
        yield "steps", *game, step, message.action, arrived, message.seconds, False
        yield from self._replies(who, screen.table, step + 1)

    def _next(self, who: Participant, message: Message) -> Rows:
        self._require(who, "instructions", "introduction", "match")
        if self.stages[who["stage"]].kind == "match":
            table = self._table(who)
            if not table.over:
                raise HTTPException(400, "This game is not over yet.")
            if table.round + 1 < self._rounds(who):
                table.deal(self._new_game(who, table.round + 1))
                return self._opening(who, table)
        return self._advance(who)

    def _answer(self, who: Participant, message: Message) -> Rows:
        self._require(who, "questions")
        answers = {name: answer.strip() for name, answer in message.answers.items()}
        for question in self._questions(who):
            answer = answers.pop(question.name, "")
            _check(question, answer)
            match = self.stages[who["stage"]].match
            if answer:
                yield "answers", who["number"], match, question.name, answer
        if answers:
            raise HTTPException(400, "There is an answer to a question that was not asked.")
        yield from self._advance(who)

    def _require(self, who: Participant, *kinds: str) -> None:
        if self.stages[who["stage"]].kind not in kinds:
            raise HTTPException(400, "That cannot be done at this point.")

    def _advance(self, who: Participant) -> Rows:
        self._drop(who["number"], who["stage"])
        who["stage"] += 1
        if self.stages[who["stage"]].kind == "match":
            yield from self._opening(who, self._table(who))

    def _new_game(self, who: Participant, round: int) -> Replay:
        name = deal_name(self.experiment, who["slot"], self._match(who), round)
        seed = seed_of(self._secret, name)
        return Replay(self.experiment.task, self.experiment.options, [], seed)

    def _opening(self, who: Participant, table: CardTable) -> Rows:
        game = who["number"], self._match(who), table.round
        yield "games", *game, str(table.game.seed), time.time()
        table.play_agents()
        yield from self._replies(who, table, 0)

    def _replies(self, who: Participant, table: CardTable, first: int) -> Rows:
        game = who["number"], self._match(who), table.round
        for step, action in enumerate(table.game.actions[first:], first):
            yield "steps", *game, step, action, time.time(), None, step in table.fallbacks

    def _table(self, who: Participant) -> CardTable:
        """The match in progress, played again from the database if it is not in memory."""
        key, match = (who["number"], who["stage"]), self._match(who)
        if key not in self._tables:
            name = partner_of(self.experiment, who["slot"], match)
            seed, partner = agents_seed(self._secret, *key), self.players[name]
            if is_track(name):
                partner = track_partner(self.experiment, name, seed)
            players = [None if s == self.experiment.seat else partner for s in range(self.seats)]
            games = self.database.replays_of(who["number"], match, self.experiment)
            first, *later = games or [self._new_game(who, 0)]
            table = CardTable(players, seed, first)
            for game in later:
                table.deal(game)
            if len(self._tables) >= _CACHED_AGENTS // (self.seats - 1):
                in_background(self._tables.pop(next(iter(self._tables))).end)
            self._tables[key] = table
        return self._tables[key]

    def _drop(self, number: int, stage: int) -> None:
        if table := self._tables.pop((number, stage), None):
            table.end()

    def _match(self, who: Participant) -> int:
        return self.stages[who["stage"]].match or PRACTICE

    def _rounds(self, who: Participant) -> int:
        return 1 if self._match(who) == PRACTICE else self.experiment.rounds

    def _questions(self, who: Participant) -> list[Question]:
        return self.experiment.asked_after("each" if self._match(who) else "all")

    # What is shown.

    def _at(self, who: Participant) -> str:
        is_match = self.stages[who["stage"]].kind == "match"
        return self._table_screen(who).at if is_match else str(who["stage"])

    def _table_screen(self, who: Participant) -> Screen:
        names = [_blinded(self._match(who))] * self.seats
        names[self.experiment.seat] = "You"
        look = who["stage"], self._pictures, self.experiment.notebook
        return Screen(self._table(who), self.experiment.seat, numbered(names), *look)

    def _screen_of(self, who: Participant, known: str) -> dict[str, Any]:
        experiment, (kind, match) = self.experiment, self.stages[who["stage"]]
        if kind == "match":
            return self._match_screen(who, known)
        data = {
            "screen": kind,
            "title": experiment.title,
            "at": self._at(who),
            "progress": who["stage"] / (len(self.stages) - 1),
        }
        if kind == "instructions":
            return data | {"screen": "text", "html": _markdown(experiment.texts.instructions)}
        if kind == "introduction":
            games = "one game" if experiment.rounds == 1 else f"{experiment.rounds} games"
            text = (
                f"# Meet {_blinded(self._match(who))}\nThis is partner {match} of "
                f"{len(experiment.partners)}, a computer program. You will play {games} together."
            )
            if self.seats > 2:
                text += f" It plays all {self.seats - 1} other seats."
            return data | {"screen": "text", "html": _markdown(text)}
        if kind == "questions":
            return data | {
                "heading": f"About {_blinded(match)}" if match else "To finish",
                "questions": [question.model_dump() for question in self._questions(who)],
                "longest": MAX_ANSWER,
            }
        code, url = experiment.completion_code, _with_id(experiment.completion_url, who["id"])
        return data | {"html": _markdown(experiment.texts.thanks), "code": code, "url": url}

    def _match_screen(self, who: Participant, known: str) -> dict[str, Any]:
        screen, match, rounds = self._table_screen(who), self._match(who), self._rounds(who)
        table = screen.table
        caption = f"{_blinded(match)}, round {table.round + 1} of {rounds}"
        data = screen.data(known) | {
            "caption": "Practice game" if match == PRACTICE else caption,
            "teach": match == PRACTICE,
        }
        if table.over:
            label = "Next round" if table.round + 1 < rounds else "Continue"
            data["ending"] = {"won": table.won, "scores": table.scores, "next": label}
        return data


def _markdown(text: str) -> str:
    """The page allows no `style`, by which a table's columns would be aligned."""
    return _MARKDOWN.render(text).replace('style="text-align:', 'align="')


def _with_id(url: str | None, name: str) -> str | None:
    return url and url.replace("{id}", name)  # no character of an id needs quoting


def _blinded(match: int) -> str:
    """A partner's name goes by its place in this participant's order, so it tells nothing."""
    return "Computer" if match == PRACTICE else f"Partner {string.ascii_uppercase[match - 1]}"


def _check(question: Question, answer: str) -> None:
    if not answer and not question.optional:
        raise HTTPException(400, f"Please answer: {question.text}")
    if len(answer) > MAX_ANSWER:
        raise HTTPException(400, f"An answer may have {MAX_ANSWER:,} characters: {question.text}")
    if answer and question.allowed and answer not in question.allowed:
        raise HTTPException(400, f"That is not one of the answers to: {question.text}")


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
