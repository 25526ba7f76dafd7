"""What the commands print."""

from collections.abc import Mapping
from typing import Any

from ..console.output import print_json as print_json
from ..console.output import print_table as print_table
from ..console.tables import Number


def with_interval(figures: Mapping[str, Any], key: str, form: str = ".4f") -> str:
    return str(Number.of(figures, key, form))
