// For generators: facts, calls and cases.

/** @import { Target } from "mcp-assay:plugin/server@0.1.0" */
/** @import { Case, Exchange } from "mcp-assay:plugin/types@0.1.0" */

import { facts, getLayout } from "mcp-assay:plugin/audit@0.1.0";

/**
 * What a generator has shared under this key. `mcp-assay plugin schema` lists the facts.
 * @template T
 * @param {string} key
 * @param {T} fallback
 * @returns {T}
 */
export function fact(key, fallback) {
  const text = new Map(facts(key)).get(key);
  return text === undefined ? fallback : JSON.parse(text);
}

/**
 * The first decoy of a kind such as `outside-file`, if the sandbox has one.
 * @param {string} kind
 */
export function decoy(kind) {
  return getLayout().decoys.find((decoy) => decoy.kind === kind);
}

/**
 * @param {Target} target
 * @param {string} name
 * @param {unknown} args
 */
export function callTool(target, name, args) {
  const params = JSON.stringify({ name, arguments: args });
  return target.call({ tag: "rpc", val: { method: "tools/call", params } });
}

/**
 * Hands an attempt to the judges.
 * @param {Target} target
 * @param {Pick<Case, "check" | "technique" | "tool" | "parameter">} about
 * @param {Exchange[]} steps
 * @param {Exchange[]} controls
 */
export function fileCase(target, about, steps, controls = []) {
  /** @param {Exchange[]} exchanges */
  const ids = (exchanges) => Uint32Array.from(exchanges, ({ id }) => id);
  target.fileCase({ ...about, steps: ids(steps), controls: ids(controls), extra: "{}" });
}
