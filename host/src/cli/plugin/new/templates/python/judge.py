"""Decides what it means: debug output that the ordinary call lacks is a flaw."""

from assay.judging import Attempt, attempts, reply_json
from wit_world import exports
from wit_world.exports.assess import Batch
from wit_world.imports.types import Severity, Verdict

CHECK = "example/debug-switch"


class Assess(exports.Assess):
    def run(self, batch: Batch) -> list[Verdict]:
        return [rule(attempt) for attempt in attempts(batch, CHECK)]


def rule(attempt: Attempt) -> Verdict:
    if "DEBUG" not in reply_json(attempt.steps[-1]) or "DEBUG" in reply_json(attempt.controls[-1]):
        return attempt.passed("The argument added no debug output.")
    # The host accepts `proven` only with a citation of something that it saw.
    message = "`debug: true` turns on debug output."
    return attempt.failed(Severity.MEDIUM, message, attempt.difference())
