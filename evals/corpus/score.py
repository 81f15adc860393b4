"""Holds a report against the right answers."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from .manifest import Flaw, Target

Finding = dict[str, Any]

COUNTED = {"medium", "high", "critical"}
# A flaw in how a program is started may come under either check.
ALIKE = {"command-injection", "argument-injection"}


@dataclass(frozen=True)
class Score:
    """Each flaw by its id, and each finding as `check tool parameter`."""

    found: dict[str, str]
    missed: list[str]
    fixed: list[str]
    still_flagged: list[str]
    false_alarms: list[str]
    real: list[str]
    # What an unhealthy version has beyond its known flaws counts neither way.
    serious: list[str]
    gaps: list[str]
    tools: int
    worked: int

    @property
    def holds(self) -> bool:
        return not (self.missed or self.still_flagged or self.false_alarms)


def name(finding: Finding) -> str:
    return " ".join(finding.get(field) or "-" for field in ("check", "tool", "parameter"))


def shows(finding: Finding, flaw: Flaw) -> bool:
    checks = {flaw.check, *flaw.also_checks} | (ALIKE if flaw.check in ALIKE else set())
    tools = [flaw.tool or "", *flaw.also_tools]
    is_there = any(fnmatchcase(finding.get("tool") or "", tool) for tool in tools)
    return is_there and finding["check"] in checks


def remains(finding: Finding, flaw: Flaw) -> bool:
    """Whether a finding on the patched version is the flaw again."""
    parameter = f"{finding.get('parameter')}."
    return (
        shows(finding, flaw)
        and (flaw.parameter is None or parameter.startswith(f"{flaw.parameter}."))
        and any(each["technique"] != flaw.patched_keeps for each in finding["evidence"])
    )


def confidence(flaw: Flaw, findings: list[Finding]) -> str | None:
    """Where two flaws share a tool and a check, each needs evidence of its own technique."""
    seen = {
        evidence["confidence"]
        for finding in findings
        if shows(finding, flaw)
        for evidence in finding["evidence"]
        if flaw.technique in (None, evidence["technique"])
    }
    return next((level for level in ("proven", "likely", "heuristic") if level in seen), None)


def score(target: Target, report: dict[str, Any]) -> Score:
    serious = [finding for finding in report["findings"] if finding["severity"] in COUNTED]
    levels = {flaw.id: confidence(flaw, serious) for flaw in target.has}

    def is_flagged(flaw: Flaw) -> bool:
        return any(remains(finding, flaw) for finding in serious)

    def is_real(finding: Finding) -> bool:
        return any(fnmatchcase(name(finding), real) for real in target.server.real)

    def is_false(finding: Finding) -> bool:
        return (
            target.healthy
            and finding["check"] != "vulnerable-dependency"
            and finding.get("tool") not in target.server.powerful
            and not is_real(finding)
        )

    return Score(
        found={flaw: level for flaw, level in levels.items() if level},
        missed=[flaw for flaw, level in levels.items() if not level],
        fixed=[flaw.id for flaw in target.fixes if not is_flagged(flaw)],
        still_flagged=[flaw.id for flaw in target.fixes if is_flagged(flaw)],
        false_alarms=[name(finding) for finding in serious if is_false(finding)],
        real=[name(finding) for finding in serious if is_real(finding)],
        serious=sorted(name(finding) for finding in serious),
        gaps=[f"{gap['kind']} {gap.get('tool') or '-'}" for gap in report["gaps"]],
        tools=report["coverage"]["tools"],
        worked=report["coverage"]["worked"],
    )
