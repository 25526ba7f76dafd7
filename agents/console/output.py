"""All that is printed goes through here, so that a user's text cannot steer the terminal."""

import json
import re
import sys
from typing import Any

# Control characters but for the tab and the line end, and the marks that reorder a line.
_STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def with_escapes(text: str) -> str:
    """With an escape, such as `\\x1b`, for what a terminal would obey."""
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: object) -> str:
    """With escapes also for what the terminal could not encode."""
    encoding = sys.stdout.encoding or "utf-8"
    return with_escapes(str(text)).encode(encoding, "backslashreplace").decode(encoding)


def say(text: object = "") -> None:
    """Print a result, on standard output."""
    print(printable(text))


def tell(text: object) -> None:
    """Print progress, a note or an error, on standard error."""
    print(printable(text), file=sys.stderr)


def print_json(data: Any) -> None:
    say(json.dumps(data, indent=2, allow_nan=False))
