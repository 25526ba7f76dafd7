"""What a language model is told: the rules, the table as one seat sees it, and its choices."""

from collections.abc import Sequence

from ..core.records import Record
from ..core.task import Task
from ..guards.checks import Refusal, whole
from .replies import InvalidReply, read_reply

RETRIES, MAX_RETRIES = 2, 100

_HOW_TO_REPLY = (
    "Choose one of these. You may reason first. End your reply with a line that has "
    '"Action:" and then the action, worded as in the list.'
)


def rules_text(task: Task) -> str:
    """The rules in words, exact for the task's options."""
    if task.game.explain_rules is None:
        raise Refusal(f"{task.game.name} has no rules in words: its Game lacks explain_rules")
    text = task.game.explain_rules(task.game_options)
    if task.skip_forced:
        text += "\n\nA step with only one legal action is played for you, and is not reported."
    return text


def checked_retries(retries: int) -> int:
    return whole("retries", retries, 0, MAX_RETRIES)


def preamble(task: Task, history: str) -> str:
    """What a seat's prompts begin with. It changes least, so a model's server can cache it."""
    return f"# Rules\n{rules_text(task)}\n\n{history}".rstrip()


def situation(task: Task, state: Record, recent: Sequence[str] = (), history: str = "") -> str:
    """The rules, any `history`, the table as the acting seat sees it, and any `recent` steps."""
    seat = int(state.actor)
    table = task.game.render_text(state, task.game_options, seat)
    parts = [preamble(task, history), f"# The table\nYou are seat {seat}.\n\n{table}"]
    if recent:
        parts.append("\n".join(["# Recent steps, the latest last", *recent]))
    return "\n\n".join(parts)


class Decision:
    """One decision, asked until a reply names a legal action or the retries are used up."""

    def __init__(
        self,
        task: Task,
        state: Record,
        legal: Sequence[int],
        retries: int,
        recent: Sequence[str] = (),
        history: str = "",
    ) -> None:
        game, options = task.game, task.game_options
        self.names = [game.action_name(state, options, action) for action in range(game.actions)]
        self.legal, self.retries = legal, retries
        self.invalid_replies = 0
        choices = "\n".join(f"{action}: {self.names[action]}" for action in legal)
        self._text = f"{situation(task, state, recent, history)}\n\n# Your legal actions\n{choices}"
        self.prompt = f"{self._text}\n\n{_HOW_TO_REPLY}"

    @property
    def gave_up(self) -> bool:
        return self.invalid_replies > self.retries

    def answer(self, reply: str | None) -> int | None:
        """The action to play; or None, and then `prompt` says what was wrong with the reply."""
        try:
            return read_reply(reply, self.names, self.legal)
        except InvalidReply as reason:
            self.invalid_replies += 1
            refusal = f"Your last reply was not accepted: {reason}. Try again."
        self.prompt = f"{self._text}\n\n{refusal}\n{_HOW_TO_REPLY}"
        return self.legal[0] if self.gave_up else None
