"""How well the ratings predict, and the reasons to doubt them."""

from typing import Any

from arena.leaderboards.pages.reading import Reading


def prediction(reading: Reading) -> dict[str, Any]:
    if (evaluation := reading.part("prediction")) is None:
        return {}
    gaps = {gap["method"]: gap for gap in evaluation.get("differences", ())}
    rows = {
        kind: [scores | {"gap": gaps.get(scores["method"])} for scores in evaluation.get(kind, ())]
        for kind in ("methods", "baselines")
    }
    return {"evaluation": evaluation, "kinds": rows, "plot": reading.plot("calibration")}


def trust(reading: Reading) -> dict[str, Any]:
    if (part := reading.part("trust")) is None:
        return {}
    findings = [finding | {"key": key} for key, finding in part["findings"].items()]
    findings.sort(key=lambda finding: not finding["alarm"])
    for finding in findings:
        finding["rings"] = [
            list(zip(x["models"], [*x["models"][1:], x["models"][0]], x["scores"], x["votes"], strict=True))
            for x in finding.get("cycles", ())
        ]
    return {
        "findings": findings,
        "alarms": sum(finding["alarm"] for finding in findings),
        "left_out": part["left_out"],
    }
