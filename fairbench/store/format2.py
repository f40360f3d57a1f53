"""Reading the manifests of format 2, which knew less about each method, and only disjoint draws."""

from typing import Any

POST_PROCESSORS = ("hardt", "linear-post", "oxonfair", "reject-option")


def upgrade_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    for record in stored["datasets"].values():
        if record["protocol"].get("train_rows"):
            record["protocol"]["sampling"] = "disjoint"
    for entry in stored["entries"]:
        facts = entry["facts"]
        facts["keeps_base_scores"] = facts["plugin"] in POST_PROCESSORS
        facts["model_plugin"] = facts["base_model"] if facts.get("model_code") else None
        if facts["plugin"] == "adversarial" and entry["options"]["params"].get("hidden"):
            facts["base_model"] = "mlp"
    return stored
