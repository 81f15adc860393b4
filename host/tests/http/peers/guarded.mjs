// A server at an unusual path that wants a token, and keeps only its latest HTTP+SSE stream.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const RESULTS = {
  initialize: {
    protocolVersion: "2024-11-05",
    capabilities: { tools: {} },
    serverInfo: { name: "guarded", version: "1.0.0" },
  },
  "tools/list": { tools: [{ name: "list_notes", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "No notes." }] },
};

let stream;
let sessions = 0;

createServer(async (request, response) => {
  if (request.headers.authorization !== "Bearer k7Qw2zXp9LmT4vRb8NcY") {
    response.writeHead(401, { "www-authenticate": 'Bearer realm="notes"' }).end();
  } else if (request.method === "GET" && request.url === "/api/events") {
    stream = response.writeHead(200, { "content-type": "text/event-stream" });
    stream.write(`event: endpoint\ndata: /api/post?session=${++sessions}\n\n`);
  } else if (request.url.startsWith("/api/post")) {
    const { id, method } = (await json(request).catch(() => null)) ?? {};
    response.writeHead(202).end();
    if (id !== undefined) {
      stream.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result: RESULTS[method] ?? {} })}\n\n`);
    }
  } else {
    response.writeHead(404).end();
  }
}).listen(8392, "127.0.0.1");
