#!/usr/bin/env node
// The npm package's command. It starts the binary from the package for this system.
"use strict";

const { spawn } = require("child_process");

const isWindows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findBinary() {
  const name = `@mcp-assay/${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/mcp-assay${isWindows ? ".exe" : ""}`);
  } catch {
    return fail(
      `${name} is not installed. Install mcp-assay with its optional dependencies, or with cargo ` +
        "if this system has no such package.",
    );
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
// It must get to clear up before this process ends. On Windows the console tells it too, and `kill`
// would end it at once.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"])) {
  process.on(signal, () => isWindows || child.kill(signal));
}
child.on("error", (error) => fail(`cannot start mcp-assay: ${error.message}`));
child.on("exit", (code, signal) => {
  process.exit(signal ? 128 + require("os").constants.signals[signal] : code);
});
