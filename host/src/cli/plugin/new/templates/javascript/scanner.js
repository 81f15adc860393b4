// Reads what the server declares, and calls nothing.

import { getSurface } from "mcp-assay:plugin/audit@0.1.0";

import { finding } from "./assay/findings.js";

const CHECK = "example/unbounded-number";

/** @type {typeof import("mcp-assay:plugin/scan@0.1.0")} */
export const scan = {
  run() {
    const tools = getSurface().items.filter((item) => item.kind === "tool");
    return tools.flatMap((tool) =>
      Object.entries(JSON.parse(tool.definition).inputSchema?.properties ?? {})
        .filter(([, schema]) => schema?.type === "integer" && !("maximum" in schema))
        .map(([parameter]) =>
          finding({
            check: CHECK,
            technique: "schema",
            severity: "info",
            message: "It has no maximum.",
            tool: tool.name,
            parameter,
          }),
        ),
    );
  },
};
