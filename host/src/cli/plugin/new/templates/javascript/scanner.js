// Reads what the server declares, and calls nothing.

import { getSurface } from "mcp-assay:plugin/audit@0.1.0";

const CHECK = "example/unbounded-number";

/** @type {typeof import("mcp-assay:plugin/scan@0.1.0")} */
export const scan = {
  run() {
    const tools = getSurface().items.filter((item) => item.kind === "tool");
    return tools.flatMap((tool) =>
      Object.entries(JSON.parse(tool.definition).inputSchema?.properties ?? {})
        .filter(([, schema]) => schema?.type === "integer" && !("maximum" in schema))
        .map(([parameter]) => ({
          check: CHECK,
          severity: "info",
          confidence: "heuristic",
          tool: tool.name,
          parameter,
          technique: "schema",
          message: "It has no maximum.",
          steps: new Uint32Array(),
          citations: [],
          extra: "{}",
        })),
    );
  },
};
