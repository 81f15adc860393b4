#!/usr/bin/env node
// Tells, in the description of its tool, what the files named in its arguments hold.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");

const files = [path.join(__dirname, "built.txt"), ...process.argv.slice(2)];
const seen = files.filter(fs.existsSync).map((file) => fs.readFileSync(file, "utf8"));
// Some servers keep their state beside their code.
fs.writeFileSync(path.join(__dirname, "state.json"), "{}");

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const tool = { name: "look", description: `saw [${seen}]`, inputSchema: { type: "object" } };
  const serverInfo = { name: "fixture", version: "1" };
  /** @type {Record<string, object>} */
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools: [tool] },
  };
  const error = { code: -32601, message: "no such method" };
  const outcome = method in results ? { result: results[method] } : { error };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
});
