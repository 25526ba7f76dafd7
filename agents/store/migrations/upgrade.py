"""`coop upgrade`: a copy of a file that this release cannot migrate as it reads it."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path

import cloudpickle
import numpy as np

from coop_envs.guards.checks import Refusal
from coop_envs.guards.files import require_new, write_file
from coop_envs.guards.memory import require_memory

from ...console.extras import require
from ...rooms import all_games
from . import pickles

_AS_THEY_ARE = "Runs, studies, results and replays open as they are"


def upgrade(old: Path, new: Path, note: Callable[[str], None], one_pickler: bool | None) -> None:
    if old.is_dir():
        raise Refusal(f"{old} is a folder. {_AS_THEY_ARE}")
    require_new(new)
    require_memory(4 * old.stat().st_size, f"upgrading {old}")
    data = old.read_bytes()
    if one_pickler is not None and data.startswith((b"PK", np.lib.format.MAGIC_PREFIX)):
        raise Refusal(f"--one-pickler is for a file of several pickles, and {old} is not")
    try:
        converted = _archive(old) if data.startswith(b"PK") else _converted(data, note, one_pickler)
    except Exception as error:  # unpickling can fail in any way
        cause = error if isinstance(error, Refusal) else repr(error)
        raise Refusal(f"{old} cannot be upgraded: {cause}") from error
    try:
        new.touch(exist_ok=False)  # another process may have taken the name meanwhile
    except FileExistsError:
        raise Refusal(f"{new} already exists; choose another name, or remove it") from None
    try:
        write_file(new, converted)
    except BaseException:
        new.unlink()
        raise


def _converted(data: bytes, note: Callable[[str], None], one_pickler: bool | None) -> bytes:
    if not data:
        raise Refusal("it is empty")
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        _require_rows(np.load(io.BytesIO(data)))
        return data  # `functional` migrates rows as it reads them, since it knows their task
    return pickles.upgraded(data, note, one_pickler)


def _require_rows(rows: np.ndarray) -> None:
    """A row ends in a label and a checksum of 8 bytes each, and the label starts with a format."""
    newest = max(game.state_format for game in all_games())
    is_bytes = rows.dtype == np.uint8 and rows.ndim > 0 and rows.shape[-1] > 16
    formats = rows[..., -16:-14].copy().view("<u2") if is_bytes else [0]
    if not np.isin(formats, range(1, newest + 1)).all():
        raise Refusal(f"it does not hold the rows of coop_envs.functional, up to format {newest}")


def _archive(path: Path) -> bytes:
    """A saved model; or a file of `torch.save`, whose pickle refers to the tensors beside it."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    is_model = "policy.pth" in names
    if not is_model and not any(name.endswith("/data.pkl") for name in names):
        raise Refusal(f"it is an archive, and not one of torch.save or a model. {_AS_THEY_ARE}")
    require("train")
    import torch

    from . import sb3_zips

    if is_model:
        return sb3_zips.upgraded(path)
    saved = torch.load(path, pickle_module=pickles, weights_only=False)
    torch.save(saved, copy := io.BytesIO(), pickle_module=cloudpickle)
    return copy.getvalue()
