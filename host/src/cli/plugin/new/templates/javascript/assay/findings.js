// Findings with defaults.

/** @import { Finding } from "mcp-assay:plugin/types@0.1.0" */

/**
 * A finding, which is `heuristic` unless `fields` say otherwise.
 * @param {Pick<Finding, "check" | "technique" | "severity" | "message"> & Partial<Finding>} fields
 * @returns {Finding}
 */
export function finding(fields) {
  const steps = new Uint32Array();
  return { confidence: "heuristic", steps, citations: [], extra: "{}", ...fields };
}
