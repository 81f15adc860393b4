"""Checks of one file each, which send payloads to injection points and look for proof."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wit_world import exports
from wit_world.exports.assess import Batch
from wit_world.exports.generate import Stage
from wit_world.imports import types
from wit_world.imports.server import Target

from .judging import Attempt, attempts
from .probing import file_case
from .scenarios import Point, points


@dataclass(frozen=True)
class Probe:
    technique: str
    payload: object
    # A harmless payload that is much like it. A proof that this gets too does not count.
    control: object


@dataclass(frozen=True)
class Check:
    # As `plugin.json` declares it.
    id: str
    severity: types.Severity
    message: str
    probes: Callable[[Point], Iterable[Probe]]
    proves: Callable[[types.Proof], bool]

    def send(self, target: Target, point: Point) -> None:
        for probe in self.probes(point):
            steps = point.send(target, probe.payload)
            has_proof = any(self.proves(proof) for step in steps for proof in step.proofs)
            file_case(
                target,
                self.id,
                probe.technique,
                tool=point.tool,
                parameter=point.parameter,
                steps=steps,
                controls=point.send(target, probe.control) if has_proof else [],
            )

    def verdict(self, attempt: Attempt) -> types.Verdict:
        if citations := attempt.new_proofs(self.proves):
            return attempt.failed(self.severity, self.message, citations)
        return attempt.passed("The payload did nothing that a harmless one does not.")


def sighting_of(kind: str) -> Callable[[types.Proof], bool]:
    """The proof that the secret of a decoy of this kind came out."""
    return lambda proof: isinstance(proof, types.Proof_Sighting) and proof.value.kind == kind


def plugin(checks: Sequence[Check]) -> tuple[type[exports.Generate], type[exports.Assess]]:
    """The generator and the judge of these checks."""

    class Generate(exports.Generate):
        def run(self, target: Target, stage: Stage, focus: types.Item | None) -> None:
            if stage == Stage.PROBE and focus is not None:
                for point in points(focus):
                    for check in checks:
                        check.send(target, point)

    class Assess(exports.Assess):
        def run(self, batch: Batch) -> list[types.Verdict]:
            return [check.verdict(it) for check in checks for it in attempts(batch, check.id)]

    return Generate, Assess
