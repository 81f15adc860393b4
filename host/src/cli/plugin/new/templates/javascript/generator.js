// Decides what to send: each tool is called as usual, then with an argument that it does not list.

import { facts } from "mcp-assay:plugin/audit@0.1.0";

const CHECK = "example/debug-switch";

/** @type {typeof import("mcp-assay:plugin/generate@0.1.0")} */
export const generate = {
  run(target, stage, focus) {
    if (stage !== "probe" || focus?.kind !== "tool") return;
    /** @param {object} args */
    const callTool = (args) => {
      const params = JSON.stringify({ name: focus.name, arguments: args });
      return target.call({ tag: "rpc", val: { method: "tools/call", params } });
    };
    // A built-in plugin has already looked for arguments that work.
    const key = `working/${focus.name}`;
    const working = JSON.parse(new Map(facts(key)).get(key) ?? "{}");
    const control = callTool(working);
    const probe = callTool({ ...working, debug: true });
    target.fileCase({
      check: CHECK,
      tool: focus.name,
      parameter: "debug",
      technique: "hidden-argument",
      steps: Uint32Array.of(probe.id),
      controls: Uint32Array.of(control.id),
      extra: "{}",
    });
  },
};
