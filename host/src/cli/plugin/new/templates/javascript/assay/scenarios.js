// Injection points: the ways to get a payload into a tool, as the built-in probes found them.

/** @import { Target } from "mcp-assay:plugin/server@0.1.0" */
/** @import { Answer, Exchange, Item, Reply, Steering } from "mcp-assay:plugin/types@0.1.0" */

import { callTool, fact } from "./probing.js";

/**
 * One entry of the fact `points/TOOL`.
 * @typedef {object} Point
 * @property {string} tool
 * @property {string} parameter
 * @property {string} description
 * @property {"text" | "number" | "boolean" | "choice" | "key"} kind
 * @property {boolean} required
 * @property {string[]} sinks Those that the input was seen to reach, such as `path` or `shell`.
 * @property {"plain" | "base64"} encoding
 * @property {unknown} value A harmless payload.
 * @property {{ kind: string }} variant
 * @property {Scenario} scenario
 */

/**
 * @typedef {{ tool: string, arguments: unknown }} Call
 * @typedef {{ step: "file" | "link", path: string, content?: string, target?: string }} Plant
 * @typedef {{ placeholder: string, tool: string, after: string, default: unknown }} Capture
 * @typedef {{ kind: "normal" } | { kind: "fail" } | ({ kind: "answer" } & Answer)} Backend
 * @typedef {object} Scenario
 * @property {(Plant | ({ step: "call" } & Call))[]} setup
 * @property {{ backend: Backend }} surroundings
 * @property {unknown} arguments
 * @property {Call[]} follow_up
 * @property {Capture[]} captures
 */

/**
 * They are known from the stage `probe` on. The plainest come first.
 * @param {Item} tool
 * @returns {Point[]}
 */
export function points(tool) {
  /** @type {Omit<Point, "tool">[]} */
  const entries = tool.kind === "tool" ? fact(`points/${tool.name}`, []) : [];
  return entries.map((entry) => ({ ...entry, tool: tool.name }));
}

/**
 * Runs a point's scenario with `payload`, in which `${token}` becomes a fresh token.
 * @param {Target} target
 * @param {Point} point
 * @param {unknown} payload
 */
export function send(target, point, payload) {
  /** @type {Map<string, unknown>} */
  const values = new Map([["${token}", target.token()]]);
  const filled = fill(payload, values);
  values.set("${payload}", point.encoding === "base64" ? base64(asText(filled)) : filled);
  return run(target, point.tool, point.scenario, values);
}

/**
 * Runs a scenario with `given` for its placeholders, and returns each exchange in order.
 * @param {Target} target
 * @param {string} tool
 * @param {Scenario} scenario
 * @param {Map<string, unknown>} given
 */
export function run(target, tool, scenario, given) {
  const { setup, surroundings, follow_up, captures } = scenario;
  const values = new Map(given);
  captures.forEach((capture) => values.set(capture.placeholder, capture.default));
  /** @type {Exchange[]} */
  const steps = [];
  /** @param {Call} step */
  const call = (step) => {
    const exchange = callTool(target, step.tool, fill(step.arguments, values));
    steps.push(exchange);
    for (const capture of captures.filter((capture) => capture.tool === step.tool)) {
      values.set(capture.placeholder, captured(capture, exchange.reply));
    }
    return exchange;
  };
  /** @param {Steering} val */
  const steer = (val) => target.call({ tag: "steer", val });
  /** @param {string} template */
  const text = (template) => asText(fill(template, values));

  for (const step of setup) {
    if (step.step === "call") {
      call(step);
    } else {
      const [path, content] = [text(step.path), text(step.content ?? "")];
      const linkTo = step.target && text(step.target);
      steps.push(target.call({ tag: "plant", val: { path, content, linkTo } }));
    }
  }
  const { backend } = surroundings;
  if (backend.kind === "fail") steps.push(steer({ tag: "fail" }));
  if (backend.kind === "answer") steps.push(steer({ tag: "answer", val: backend }));
  const { extra } = call({ tool, arguments: scenario.arguments });
  if (JSON.parse(extra).outcome === "worked") follow_up.forEach(call);
  if (backend.kind !== "normal") steer({ tag: "normal" });
  return steps;
}

/**
 * The id that follows the capture's `after` in a reply, or else its default.
 * @param {Capture} capture
 * @param {Reply} reply
 */
function captured(capture, reply) {
  const text = reply.tag === "result" ? reply.val : "";
  const start = text.indexOf(capture.after);
  const rest = start < 0 ? "" : text.slice(start + capture.after.length);
  const found = /^[\w./-]*[\w/-]/.exec(rest)?.[0] ?? "";
  if (typeof capture.default !== "number") return found || capture.default;
  return /^-?\d+$/.test(found) ? Number(found) : capture.default;
}

/**
 * A string that is just a placeholder becomes the value, whatever its type.
 * @param {unknown} template
 * @param {Map<string, unknown>} values
 * @returns {unknown}
 */
function fill(template, values) {
  if (typeof template === "string") {
    if (values.has(template)) return values.get(template);
    return template.replace(/\$\{\w+\}/g, (name) => asText(values.get(name) ?? name));
  }
  if (Array.isArray(template)) return template.map((item) => fill(item, values));
  if (template === null || typeof template !== "object") return template;
  return Object.fromEntries(
    Object.entries(template).map(([key, item]) => [asText(fill(key, values)), fill(item, values)]),
  );
}

/** @param {unknown} value */
function asText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** @param {string} text */
function base64(text) {
  const bytes = Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte));
  return btoa(bytes.join(""));
}
