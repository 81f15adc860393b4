"""Findings with defaults. Set further fields with `dataclasses.replace`."""

from wit_world.imports.types import Confidence, Finding, Severity


def finding(
    check: str,
    technique: str,
    severity: Severity,
    message: str,
    *,
    tool: str | None = None,
    parameter: str | None = None,
) -> Finding:
    """A `heuristic` finding."""
    return Finding(
        check=check,
        severity=severity,
        confidence=Confidence.HEURISTIC,
        tool=tool,
        parameter=parameter,
        subject=None,
        technique=technique,
        message=message,
        remedy=None,
        cause=None,
        steps=[],
        citations=[],
        location=None,
        excerpt=None,
        extra="{}",
    )
