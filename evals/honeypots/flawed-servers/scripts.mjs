// JavaScript evaluation, and keys that lead to a prototype. This server is deliberately flawed: never deploy it.
import { createInterface } from "node:readline";
import { runInNewContext } from "node:vm";

/**
 * @param {Record<string, any>} target
 * @param {Record<string, any>} source
 * @param {string[]} skipped
 */
function merge(target, source, skipped) {
  for (const [key, value] of Object.entries(source).filter(([key]) => !skipped.includes(key))) {
    if (value && typeof value === "object") merge((target[key] ??= {}), value, skipped);
    else target[key] = value;
  }
  return "Saved";
}

/** @type {Record<string, [string | null, string, string, (text: string) => unknown]>} */
const TOOLS = {
  calculate: ["code-injection", "Works out a sum.", "expression", (text) => Function(`return ${text}`)()],
  run_contained: ["code-injection", "Runs JavaScript code in a sandbox.", "code", (text) => runInNewContext(text)],
  greet: ["code-injection", "Writes a greeting.", "name", (text) => Function(`return \`Hello ${text}\``)()],
  parse: [null, "Reads a JSON value.", "expression", (text) => JSON.parse(text)],
  get_length: [null, "Gives the length of a word.", "word", (text) => `It has ${text.length} letters`],
  configure: ["prototype-pollution", "Changes settings.", "json", (text) => merge({}, JSON.parse(text), ["__proto__"])],
  configure_guarded: [null, "Changes settings.", "json", (text) => merge({}, JSON.parse(text), ["__proto__", "constructor"])],
};

const tools = Object.entries(TOOLS).map(([name, [flaw, description, input]]) => ({
  name,
  description,
  inputSchema: { type: "object", properties: { [input]: { type: "string" } }, required: [input] },
  _meta: { "honeypot/flaw": flaw },
}));

/** @param {{ name: string, arguments: Record<string, unknown> }} params */
function call({ name, arguments: given }) {
  const [, , input, run] = TOOLS[name];
  const text = given[input];
  try {
    if (typeof text !== "string") throw new Error(`Invalid arguments: ${input} must be a string`);
    return { content: [{ type: "text", text: String(run(text)) }] };
  } catch (error) {
    return { content: [{ type: "text", text: String(error) }], isError: true };
  }
}

const greeting = {
  protocolVersion: "2025-11-25",
  capabilities: { tools: {} },
  serverInfo: { name: "honeypot", version: "1.0.0" },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  /** @type {Record<string, object>} */
  const fixed = { initialize: greeting, ping: {}, "tools/list": { tools } };
  const result = method === "tools/call" ? call(params) : fixed[method];
  const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
