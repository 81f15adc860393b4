"""Decides how the report looks: one line for each finding."""

import json

from wit_world import exports

FIELDS = ("severity", "confidence", "check", "tool", "message")


class Render(exports.Render):
    def run(self, format: str, report: str, options: str) -> bytes:
        findings = json.loads(report)["findings"]
        lines = (" | ".join(finding[key] or "-" for key in FIELDS) for finding in findings)
        return "".join(printable(line) + "\n" for line in lines).encode()


def printable(line: str) -> str:
    """Part of a line is the server's text, which must not control the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in line)
