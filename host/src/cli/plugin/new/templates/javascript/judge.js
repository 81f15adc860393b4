// Decides what it means: debug output that the ordinary call lacks is a flaw.

/** @import { Case, Exchange, Ruling } from "mcp-assay:plugin/types@0.1.0" */

const CHECK = "example/debug-switch";

/** @type {typeof import("mcp-assay:plugin/assess@0.1.0")} */
export const assess = {
  run({ cases, exchanges }) {
    const ours = cases.filter(([, attempt]) => attempt.check === CHECK);
    return ours.map(([id, attempt]) => ({ case: id, ruling: rule(attempt, exchanges) }));
  },
};

/**
 * @param {Case} attempt
 * @param {Exchange[]} exchanges
 * @returns {Ruling}
 */
function rule({ tool, parameter, technique, steps, controls }, exchanges) {
  const [control, probe] = [controls[0], steps[steps.length - 1]];
  /** @param {number} wanted */
  const showsDebug = (wanted) =>
    exchanges.some(
      ({ id, reply }) => id === wanted && reply.tag === "result" && reply.val.includes("DEBUG"),
    );
  if (!showsDebug(probe) || showsDebug(control)) {
    return { tag: "pass", val: "The argument added no debug output." };
  }
  return {
    tag: "fail",
    val: {
      check: CHECK,
      severity: "medium",
      // The host accepts this only with a citation of something that it saw.
      confidence: "proven",
      citations: [{ tag: "control-pair", val: [control, probe] }],
      tool,
      parameter,
      technique,
      steps,
      message: "`debug: true` turns on debug output.",
      extra: "{}",
    },
  };
}
