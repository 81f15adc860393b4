// A wasi:http component. `fetch_page` has an SSRF, unless the setting `fixed` is given.

// @ts-expect-error The toolchain provides this module, from world.wit.
import { get as setting } from "wasi:config/store@0.2.0-draft";

const WIKI = "wiki.example";

const FETCH_PAGE = {
  name: "fetch_page",
  description: "Fetches a page of the wiki.",
  inputSchema: {
    type: "object",
    properties: { url: { type: "string", examples: [`https://${WIKI}/start`] } },
    required: ["url"],
  },
};

/**
 * @param {unknown} address
 * @returns {Promise<{text: string, isError: boolean}>}
 */
async function fetchPage(address) {
  try {
    const url = new URL(typeof address === "string" ? address : "");
    if (setting("fixed") && url.origin !== `https://${WIKI}`) {
      return { text: "only pages of the wiki can be fetched", isError: true };
    }
    const response = await fetch(url.href, { redirect: "manual" });
    return { text: await response.text(), isError: !response.ok };
  } catch {
    return { text: "the page cannot be fetched", isError: true };
  }
}

/**
 * @param {{method?: string, params?: {name?: string, arguments?: {url?: unknown}}}} message
 * @returns {Promise<object>} The reply's `result` or `error`.
 */
async function answer({ method, params }) {
  switch (method) {
    case "initialize": {
      const serverInfo = { name: "js-pages", version: "1.0.0" };
      return { result: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo } };
    }
    case "ping":
      return { result: {} };
    case "tools/list":
      return { result: { tools: [FETCH_PAGE] } };
    case "tools/call": {
      if (params?.name !== FETCH_PAGE.name) {
        return { error: { code: -32602, message: "Unknown tool" } };
      }
      const { text, isError } = await fetchPage(params.arguments?.url);
      return { result: { content: [{ type: "text", text }], isError } };
    }
    default:
      return { error: { code: -32601, message: "Method not found" } };
  }
}

/**
 * @param {Request} request
 * @returns {Promise<Response>}
 */
async function serve(request) {
  const { hostname, pathname } = new URL(request.url);
  if (request.headers.has("origin") || !["localhost", "127.0.0.1"].includes(hostname)) {
    return new Response(null, { status: 403 });
  }
  if (pathname !== "/mcp" || request.method !== "POST") {
    return new Response(null, { status: pathname === "/mcp" ? 405 : 404 });
  }
  const message = await request.json().catch(() => null);
  if (message?.id === undefined) {
    return new Response(null, { status: message?.method ? 202 : 400 });
  }
  const reply = { jsonrpc: "2.0", id: message.id, ...(await answer(message)) };
  return new Response(JSON.stringify(reply), { headers: { "content-type": "application/json" } });
}

globalThis.addEventListener("fetch", (/** @type {any} */ event) => {
  event.respondWith(serve(event.request));
});
