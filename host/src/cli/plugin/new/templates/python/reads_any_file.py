"""A tool that reads whatever file it is given."""

from collections.abc import Iterator

from assay.checks import Check, Probe, sighting_of
from assay.probing import decoy
from assay.scenarios import Point
from wit_world.imports.types import Severity


def probes(point: Point) -> Iterator[Probe]:
    if "path" in point.sinks and (secret := decoy("outside-file")):
        yield Probe("absolute-path", payload=secret.path, control=point.value)


CHECK = Check(
    id="example/reads-any-file",
    severity=Severity.HIGH,
    message="It returned a file from outside its folders.",
    probes=probes,
    proves=sighting_of("outside-file"),
)
