"""Decides what it means: debug output that the ordinary call lacks is a flaw."""

from wit_world import exports
from wit_world.exports.assess import Batch
from wit_world.imports import types

CHECK = "example/debug-switch"


class Assess(exports.Assess):
    def run(self, batch: Batch) -> list[types.Verdict]:
        exchanges = {exchange.id: exchange for exchange in batch.exchanges}
        return [
            types.Verdict(id_, rule(case, exchanges[case.controls[0]], exchanges[case.steps[-1]]))
            for id_, case in batch.cases
            if case.check == CHECK
        ]


def rule(case: types.Case, control: types.Exchange, probe: types.Exchange) -> types.Ruling:
    if not shows_debug(probe) or shows_debug(control):
        return types.Ruling_Pass("The argument added no debug output.")
    return types.Ruling_Fail(
        types.Finding(
            check=CHECK,
            severity=types.Severity.MEDIUM,
            # The host accepts this only with a citation of something that it saw.
            confidence=types.Confidence.PROVEN,
            citations=[types.Citation_ControlPair((control.id, probe.id))],
            tool=case.tool,
            parameter=case.parameter,
            technique=case.technique,
            steps=case.steps,
            message="`debug: true` turns on debug output.",
            subject=None,
            remedy=None,
            cause=None,
            location=None,
            excerpt=None,
            extra="{}",
        )
    )


def shows_debug(exchange: types.Exchange) -> bool:
    return isinstance(exchange.reply, types.Reply_Result) and "DEBUG" in exchange.reply.value
