"""Finding the action that a language model chose in its reply. It knows no game, only names.

A reply must end with a label and an action, or be an action alone. Nothing else is interpreted: a
wrong reading would be played unnoticed, while a refused reply only costs another try.

- An action is its name, its listed number or both. Letter case, quotes and Markdown are ignored.
- A label is `Action:`, `Answer:`, `Choice:` or `Decision:`, with no word but "final" directly
  before it; an `<action>` or `<answer>` tag; or LaTeX's box.
- If the reply ends with a JSON object, its key `action`, `answer` or `move` is read instead.
- Only what follows the last thinking block, such as `<think>`, is read.

A reply can have 200,000 characters.
"""

import json
import re
import unicodedata
from collections.abc import Sequence

from ..guards.checks import Refusal, WrongType

MAX_REPLY = 200_000  # characters

_THOUGHT = "(?:think|thinking|thoughts?|reasoning|analysis|scratchpad|reflection|monologue)"
_TAG = rf"(?:[a-z]{{1,12}}[:_])?{_THOUGHT}(?:_[a-z]{{1,12}})?"  # as seed:think, or thought_process
_THINKING = re.compile(
    rf"[<\[◁] ?/ ?{_TAG} ?[>\]▷]|```{_THOUGHT}\s.*?```"
    rf"|<\|end(?:_of)?_{_THOUGHT}\|>|<channel\|>|<\|channel\|>final"
    rf"|(?P<opens>[<\[◁] ?{_TAG}(?: \w{{1,20}}=[^<>\n]{{1,80}})? ?[>\]▷]"
    rf"|(?:```|<\|begin_of_|<\|start_|<\|channel\|?>){_THOUGHT})",
    re.DOTALL,
)
_LABEL = re.compile(
    r"(?:(?<![^\W_])(?<![^\W_] )|final )(?:action|answer|choice|decision)[*_` ]{0,4}[:=]"
    r"|<(?:action|answer)>|\\boxed\{"
)
# Skips tags, code fences and LaTeX commands. "?" and "~" count, as they mark doubt or deletion.
_WORD = re.compile(r"</\w+>|<\|\w+\|>|<eos>|<end_of_turn>|```\w*\n|\\\w+|([^\W\d_]+|-?\d+|[?~])")


class InvalidReply(Refusal):
    """A reply that names no single legal action. The message says why, for the model to read."""


def read_reply(reply: str | None, names: Sequence[str], legal: Sequence[int]) -> int:
    """The action that `reply` chooses, given all actions' `names` and the `legal` ones' numbers."""
    if reply is None:  # as clients give it for a model that refused, or ran out of tokens
        raise InvalidReply("it is empty")
    if not isinstance(reply, str):
        raise WrongType(f"a reply must be text, not {type(reply).__name__}")
    if len(reply) > MAX_REPLY:
        raise InvalidReply(f"it is longer than {MAX_REPLY:,} characters")
    text = unicodedata.normalize("NFKC", reply).casefold().replace("\r", "")
    answer = _words(_answer_in(_after_thinking(text)))
    for action, name in enumerate(names):
        number, words = [str(action)], _words(name.casefold())
        if answer in (number, words, number + words):
            if action not in legal:
                raise InvalidReply(f'"{name}" is not legal now')
            return action
    raise InvalidReply(
        "it names no action from the list, alone or after the label, with nothing following"
    )


def _after_thinking(text: str) -> str:
    """A block may have been opened by the chat's template, so a closing mark is enough."""
    depth = start = 0
    for mark in _THINKING.finditer(text):
        depth, start = depth + 1 if mark["opens"] else max(depth - 1, 0), mark.end()
    if depth:
        raise InvalidReply("it stops inside a thinking block")
    return text[start:]


def _answer_in(text: str) -> str:
    try:
        fields = json.loads(text[text.index("{") :].rstrip("` \n"))
    except (ValueError, RecursionError):
        fields = {}
    if not fields:
        return _LABEL.split(text)[-1]
    return " ".join(str(fields.get(key, "")) for key in ("action", "answer", "move"))


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word]
