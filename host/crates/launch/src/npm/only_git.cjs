// Loaded into npm for a download, which holds the user's credentials. npm can then start git and
// nothing else: no script, and no second npm in a git dependency, whose `.npmrc` would steer it.
"use strict";

const childProcess = require("child_process");

/**
 * Every asynchronous way of starting a program ends in this method.
 * @type {{spawn: (options: {file: string, args: string[]}) => unknown}}
 */
const starter = /** @type {any} */ (childProcess.ChildProcess.prototype);
const { spawn } = starter;
if (typeof spawn !== "function") throw new Error("this Node.js cannot be kept from running scripts");

starter.spawn = function (options) {
  const idle = { ...options, file: "true", args: ["true"] };
  return spawn.call(this, options.file === "git" ? options : idle);
};

for (const name of ["spawnSync", "execSync", "execFileSync"]) {
  Object.assign(childProcess, {
    [name]: () => {
      throw new Error("no program but git may run during a download");
    },
  });
}
