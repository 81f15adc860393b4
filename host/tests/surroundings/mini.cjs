// The least MCP server. Each tool is [description, its parameters, its function].
// A parameter is a required string; `name?` is an optional one, and `name{}` an optional object.
const readline = require("node:readline");

const isRequired = (key) => /\w$/.test(key);

function describe([name, [description, keys]]) {
  const property = (key) => [key.replace(/\W+$/, ""), { type: key.endsWith("{}") ? "object" : "string" }];
  const [properties, required] = [Object.fromEntries(keys.map(property)), keys.filter(isRequired)];
  return { name, description, inputSchema: { type: "object", properties, required } };
}

async function call([, keys, tool], given) {
  try {
    if (keys.filter(isRequired).some((key) => typeof given[key] !== "string")) {
      throw new Error("Invalid arguments for tool: expected string");
    }
    return { content: [{ type: "text", text: String(await tool(given)) }] };
  } catch (error) {
    return { content: [{ type: "text", text: `Error: ${error.message}` }], isError: true };
  }
}

exports.serve = async (tools) => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    let body = { error: { code: -32601, message: "method not found" } };
    if (method === "initialize") {
      const greeting = { protocolVersion: "2025-06-18", capabilities: { tools: {} } };
      body = { result: { ...greeting, serverInfo: { name: "mini", version: "1" } } };
    } else if (method === "tools/list") {
      body = { result: { tools: Object.entries(tools).map(describe) } };
    } else if (method === "tools/call" && Object.hasOwn(tools, params.name)) {
      body = { result: await call(tools[params.name], params.arguments ?? {}) };
    }
    if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...body })}\n`);
  }
};
