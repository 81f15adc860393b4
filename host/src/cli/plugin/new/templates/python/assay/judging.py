"""For judges: each case with its exchanges, and the verdicts on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from wit_world.exports.assess import Batch
from wit_world.imports import types

from .findings import finding


@dataclass(frozen=True)
class Attempt:
    """A case, with the exchanges that it cites."""

    id: int
    case: types.Case
    steps: list[types.Exchange]
    controls: list[types.Exchange]

    def new_proofs(self, wanted: Callable[[types.Proof], bool]) -> list[types.Citation]:
        """Citations of the wanted proofs that the steps have and the controls lack."""
        usual = [proof for control in self.controls for proof in control.proofs]
        return [
            types.Citation_Proof((step.id, index))
            for step in self.steps
            for index, proof in enumerate(step.proofs)
            if wanted(proof) and proof not in usual
        ]

    def difference(self) -> list[types.Citation]:
        """Cites the last control and the last step, which the host then compares for itself."""
        return [types.Citation_ControlPair((self.controls[-1].id, self.steps[-1].id))]

    def passed(self, reason: str) -> types.Verdict:
        return types.Verdict(self.id, types.Ruling_Pass(reason))

    def inconclusive(self, reason: str) -> types.Verdict:
        return types.Verdict(self.id, types.Ruling_Inconclusive(reason))

    def failed(
        self, severity: types.Severity, message: str, citations: Sequence[types.Citation] = ()
    ) -> types.Verdict:
        """The finding is `proven` if there are citations, and `likely` otherwise."""
        case = self.case
        flaw = replace(
            finding(case.check, case.technique, severity, message),
            confidence=types.Confidence.PROVEN if citations else types.Confidence.LIKELY,
            tool=case.tool,
            parameter=case.parameter,
            steps=case.steps,
            citations=list(citations),
        )
        return types.Verdict(self.id, types.Ruling_Fail(flaw))


def attempts(batch: Batch, check: str) -> Iterator[Attempt]:
    """The cases of one check whose last step reached the server."""
    exchanges = {exchange.id: exchange for exchange in batch.exchanges}
    for id_, case in batch.cases:
        if case.check == check:
            steps = [exchanges[step] for step in case.steps]
            if steps and was_sent(steps[-1]):
                yield Attempt(id_, case, steps, [exchanges[step] for step in case.controls])


def was_sent(exchange: types.Exchange) -> bool:
    return not isinstance(exchange.reply, types.Reply_Blocked | types.Reply_NotSent)


def reply_json(exchange: types.Exchange) -> str:
    """The JSON text of the result or the error; empty if there was neither."""
    reply = exchange.reply
    return reply.value if isinstance(reply, types.Reply_Result | types.Reply_Error) else ""
