// A tool that reads whatever file it is given.

import { sightingOf } from "./assay/checks.js";
import { decoy } from "./assay/probing.js";

/** @type {import("./assay/checks.js").Check} */
export const readsAnyFile = {
  id: "example/reads-any-file",
  severity: "high",
  message: "It returned a file from outside its folders.",
  *probes(point) {
    const secret = point.sinks.includes("path") && decoy("outside-file");
    if (secret) yield { technique: "absolute-path", payload: secret.path, control: point.value };
  },
  proves: sightingOf("outside-file"),
};
