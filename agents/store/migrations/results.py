"""The JSON that the protocols write to an `--out` folder."""

from typing import Any


def _from_1(figures: dict[str, Any]) -> dict[str, Any]:
    """Only the strangers' test changed. Its partners remembered if they were given."""
    if "set" not in figures:
        return figures
    match = figures.get("match", 1)
    results = []
    for result in figures["results"]:
        by_round = [_on_set(one) for one in result.get("by_round", ())]
        results.append({"by_kind": []} | _on_set(result) | {"by_round": by_round})
    pairs = [
        _on_set(pair) | {"by_round": [_on_set(one) for one in pair.get("by_round", ())]}
        for pair in figures.get("pairs", ())
    ]
    added = {"match": match, "partners_remember": figures["set"] == "given" and match > 1}
    return figures | added | {"results": results, "pairs": pairs}


def _on_set(figures: dict[str, Any]) -> dict[str, Any]:
    """Each `ci95` counted the choice of partners. One for the set, if there was one, now leads."""
    changed = dict(figures)
    for key in (key for key in figures if key.endswith("ci95") and "on_set" not in key):
        stem = key.removesuffix("ci95")
        changed[f"{stem}across_partners_ci95"] = figures[key]
        changed[key] = figures.get(f"{stem}on_set_ci95", figures[key])
    return changed


PROTOCOL_STEPS = {1: _from_1}
