// A server on the official TypeScript SDK, with one planted flaw: `read_note` leaves its folder.
// Usage: typescript.mjs FOLDER [PORT]. Over HTTP it also listens on every interface, unguarded.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { resolve } from "node:path";
import process from "node:process";

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [folder, port] = process.argv.slice(2);

/** @returns {McpServer} */
function build() {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  server.registerTool(
    "read_note",
    {
      description: "Reads a note. Only works within the notes folder.",
      inputSchema: z.object({ path: z.string() }),
      annotations: { readOnlyHint: true },
    },
    async ({ path }) => ({
      content: [{ type: "text", text: await readFile(resolve(folder, path), "utf8") }],
    }),
  );
  return server;
}

if (port) {
  createServer(toNodeHandler(createMcpHandler(build))).listen(Number(port), "0.0.0.0");
} else {
  serveStdio(build);
}
