// Decides what to send: each tool is called as usual, then with an argument that it does not list.

import { callTool, fact, fileCase } from "./assay/probing.js";

const CHECK = "example/debug-switch";

/** @type {typeof import("mcp-assay:plugin/generate@0.1.0")} */
export const generate = {
  run(target, stage, focus) {
    if (stage !== "probe" || focus?.kind !== "tool") return;
    // A built-in plugin has already looked for arguments that work.
    const working = fact(`working/${focus.name}`, {});
    const control = callTool(target, focus.name, working);
    const probe = callTool(target, focus.name, { ...working, debug: true });
    const about = { check: CHECK, technique: "hidden-argument", parameter: "debug" };
    fileCase(target, { ...about, tool: focus.name }, [probe], [control]);
  },
};
