"""The JSON that the protocols write to an `--out` folder."""

from typing import Any


def _from_1(figures: dict[str, Any]) -> dict[str, Any]:
    """Only the strangers' test changed. Its partners remembered if they were given."""
    if "set" not in figures:
        return figures
    match = figures.get("match", 1)
    results = [{"by_kind": [], **_with_rounds(result)} for result in figures["results"]]
    pairs = [_with_rounds(pair) for pair in figures.get("pairs", ())]
    added = {"match": match, "partners_remember": figures["set"] == "given" and match > 1}
    return figures | added | {"results": results, "pairs": pairs}


def _with_rounds(figures: dict[str, Any]) -> dict[str, Any]:
    return _on_set(figures) | {"by_round": [_on_set(one) for one in figures.get("by_round", ())]}


def _on_set(figures: dict[str, Any]) -> dict[str, Any]:
    """Each old `ci95` is now an `across_partners_ci95`. Any `on_set_ci95` takes its key."""
    changed = dict(figures)
    for key in (key for key in figures if key.endswith("ci95") and "on_set" not in key):
        stem = key.removesuffix("ci95")
        changed[f"{stem}across_partners_ci95"] = figures[key]
        changed[key] = figures.get(f"{stem}on_set_ci95", figures[key])
    return changed


PROTOCOL_STEPS = {1: _from_1}
