// Checks of one file each, which send payloads to injection points and look for proof.

/** @import { Target } from "mcp-assay:plugin/server@0.1.0" */
/** @import { Proof, Severity } from "mcp-assay:plugin/types@0.1.0" */
/** @import { Attempt } from "./judging.js" */
/** @import { Point } from "./scenarios.js" */

import { attempts } from "./judging.js";
import { fileCase } from "./probing.js";
import { points, send } from "./scenarios.js";

/**
 * @typedef {object} Probe
 * @property {string} technique
 * @property {unknown} payload
 * @property {unknown} control A harmless payload. A proof that this gets too does not count.
 */

/**
 * @typedef {object} Check
 * @property {string} id As `plugin.json` declares it.
 * @property {Severity} severity
 * @property {string} message
 * @property {(point: Point) => Iterable<Probe>} probes
 * @property {(proof: Proof) => boolean} proves
 */

/**
 * The proof that the secret of a decoy of this kind came out.
 * @param {string} kind
 * @returns {(proof: Proof) => boolean}
 */
export function sightingOf(kind) {
  return (proof) => proof.tag === "sighting" && proof.val.kind === kind;
}

/**
 * The generator and the judge of these checks.
 * @param {Check[]} checks
 * @returns {{
 *   generate: typeof import("mcp-assay:plugin/generate@0.1.0"),
 *   assess: typeof import("mcp-assay:plugin/assess@0.1.0"),
 * }}
 */
export function plugin(checks) {
  return {
    generate: {
      run(target, stage, focus) {
        if (stage !== "probe" || !focus) return;
        for (const point of points(focus)) checks.forEach((check) => probe(target, check, point));
      },
    },
    assess: {
      run: (batch) =>
        checks.flatMap((check) => attempts(batch, check.id).map((it) => verdict(check, it))),
    },
  };
}

/**
 * @param {Target} target
 * @param {Check} check
 * @param {Point} point
 */
function probe(target, check, point) {
  for (const { technique, payload, control } of check.probes(point)) {
    const steps = send(target, point, payload);
    const hasProof = steps.some(({ proofs }) => proofs.some(check.proves));
    const about = { check: check.id, technique, tool: point.tool, parameter: point.parameter };
    fileCase(target, about, steps, hasProof ? send(target, point, control) : []);
  }
}

/**
 * @param {Check} check
 * @param {Attempt} attempt
 */
function verdict(check, attempt) {
  const citations = attempt.newProofs(check.proves);
  return citations.length > 0
    ? attempt.failed(check.severity, check.message, citations)
    : attempt.passed("The payload did nothing that a harmless one does not.");
}
