"""Importing a user's `package.module:name`, and telling its errors from this package's."""

import importlib
import operator
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coop_envs.guards.checks import Refusal

OWN_PACKAGES = {"coop_envs", "coop_agents"}
_MARK = "This error came out of your own code."


def is_import_path(name: str) -> bool:
    return re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", name) is not None


def imported(name: str, kind: str = "agent") -> Any:
    """The object that `package.module:name` names. `kind` is what a message calls it."""
    module, _, path = name.partition(":")
    # An installed command does not look in the current folder by itself.
    sys.path.insert(0, folder := str(Path.cwd()))
    try:
        importlib.invalidate_caches()
        with users_code():
            found = importlib.import_module(module)
        return operator.attrgetter(path)(found)
    except (ImportError, AttributeError, SyntaxError) as error:
        if isinstance(error, ImportError) and f"{module}.".startswith(f"{error.name}."):
            error.__notes__ = []  # the module itself is missing, so none of its code ran
        raise Refusal(f"{kind} {name!r} cannot be imported: {error}") from error
    finally:
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)  # for what the user's code imports once it is called


@contextmanager
def users_code() -> Iterator[None]:
    """Round a call of a user's code. An error that comes out of it keeps its traceback."""
    try:
        yield
    except Exception as error:
        if not passed_through_users_code(error):
            error.add_note(_MARK)
        raise


def passed_through_users_code(error: BaseException | None) -> bool:
    return _MARK in getattr(error, "__notes__", ())


def is_refusal(error: BaseException) -> bool:
    """Whether the message says it all: this package or the system refused, and no code failed."""
    is_users = any(map(passed_through_users_code, causes(error)))
    return isinstance(error, Refusal | OSError) and not is_users


def original(error: BaseException) -> BaseException:
    """The error to show: this one, unless it hides a user's own."""
    for cause in causes(error):
        if passed_through_users_code(cause) or passed_through_users_code(cause.__cause__):
            return cause
    return error


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then the one during whose handling it arose, and so on."""
    while error is not None:
        yield error
        error = error.__context__
