"""A hash of the source files behind a user's learner or policy, which runs and results record.

The files are the module's own, and those of the user's modules that their `import` statements
name, and so on. A user's modules lie in the same folder as the module or its top package. All of
a file's text counts but its line endings. Where the folder lies does not.
"""

import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..store.study_folder import digest
from .user_code import OWN_PACKAGES, imported

_IMPORT = re.compile(r"(?:\bfrom +(\.*)([\w.]*) +)?\bimport +(\([^)]*\)|.*)")


def source_digest(code: Any) -> str | None:
    """Of a function, a class, or whatever a `package.module:name` names.

    It is `None` where files do not say all: for a lambda, a closure or another object made at run
    time, and for a notebook or the running script, whose variables can differ from run to run.
    """
    files = source_files(code)
    return files_digest(files, code if isinstance(code, str) else _name_of(code)) if files else None


def source_files(code: Any) -> dict[str, bytes]:
    """The files that `source_digest` hashes, by their paths within the folder of imports."""
    names = [code, _name_of(imported(code))] if isinstance(code, str) else [_name_of(code)]
    files: dict[str, bytes] = {}
    for module in [name.partition(":")[0] for name in names if name]:
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        if module == "__main__" or file.suffix != ".py" or not file.is_file():
            return {}
        root = file.parents[: module.count(".") + (file.stem == "__init__") + 1][-1]
        # Beside an installed package lie other people's.
        own = root / module.partition(".")[0] if root.name.endswith("-packages") else root
        waiting = [file, *_files_of(root, module)]
        while waiting:
            file = waiting.pop()
            if (path := file.relative_to(root).as_posix()) not in files:
                files[path] = file.read_bytes()
                waiting += [other for other in _imports(file, root) if other.is_relative_to(own)]
    return files


def files_digest(files: Mapping[str, bytes], name: str | None = None) -> str:
    texts = {path: b"\n".join(data.splitlines()) for path, data in files.items()}
    return digest([name, {path: hashlib.sha256(text).hexdigest() for path, text in texts.items()}])


def _name_of(code: Any) -> str | None:
    """`package.module:name`, if its module has this very object under its own name."""
    module, name = getattr(code, "__module__", ""), getattr(code, "__qualname__", "")
    return f"{module}:{name}" if getattr(sys.modules.get(module), name, None) is code else None


def _imports(file: Path, root: Path) -> Iterator[Path]:
    text = re.sub(r"#.*|\\\n", "", file.read_text(encoding="utf-8", errors="replace"))
    for dots, package, names in _IMPORT.findall(text):
        folder = file.parents[: len(dots)][-1] if dots else root
        for name in re.findall(r"[\w.*]+", names):
            yield from _files_of(folder, f"{package}.{name}")


def _files_of(folder: Path, module: str) -> Iterator[Path]:
    """Those that importing `module` from this folder runs: its packages' and its own."""
    for part in re.findall(r"\w{1,200}", module):
        if part in OWN_PACKAGES:
            return
        folder /= part
        yield from filter(Path.is_file, (folder.with_suffix(".py"), folder / "__init__.py"))
