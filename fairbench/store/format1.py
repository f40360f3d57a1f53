"""Reading the records of format 1, in which every run was a holdout and every cell one table of counts."""

from typing import Any

from fairbench.store.keys import declared_code
from fairbench.store.records import CONSTANT, CURRENT_MODEL, MethodOptions

# The methods and base models of that release are revision 1 of themselves.
BUILT_IN = {
    *("constant", "unconstrained", "penalized-avd", "penalized-sd", "zafar", "zafar-baseline", "hardt"),
    *("reweighing", "prejudice-remover", "decoupled", "adversarial"),
}
ON_BASE_MODEL = {"unconstrained", "hardt", "reweighing", "decoupled"}


def upgrade_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    records = stored["datasets"]
    blind = {name: record["protocol"].pop("blind", False) for name, record in records.items()}
    for name, record in records.items():
        record.update(revision=1, asked=name)
        record["protocol"].setdefault("test_size", 0.3)
    for entry in stored["entries"]:
        facts, record = entry["facts"], records[entry["dataset"]]
        entry["blind"] = blind[entry["dataset"]]
        summary = record["summary"]
        encoded = record["protocol"]["encoding"] == "standard" or bool({*summary["protected"]} & {*summary["numeric"]})
        if entry["method"] != CURRENT_MODEL:
            sees = encoded and not entry["blind"] and entry["method"] != CONSTANT
            facts["uses_group"] = facts["needs_group"] or sees
        if facts["plugin"] in BUILT_IN:
            facts["code"] = declared_code(facts["plugin"], 1, MethodOptions.model_validate(entry["options"]))
        if facts["plugin"] in ON_BASE_MODEL:
            facts["model_code"] = declared_code(entry["model"], 1)
    return stored


def upgrade_outcome(stored: dict[str, Any]) -> dict[str, Any]:
    for candidate in stored.get("candidates", ()):
        cells = [cell for group in candidate["test"] for cell in group]
        stored["test"] = {"totals": [round(sum(cell), 5) for cell in cells]}
        candidate["test"] = [cell[1] for cell in cells]
    return stored
