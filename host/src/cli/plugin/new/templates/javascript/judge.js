// Decides what it means: debug output that the ordinary call lacks is a flaw.

/** @import { Attempt } from "./assay/judging.js" */

import { attempts, replyJson } from "./assay/judging.js";

const CHECK = "example/debug-switch";

/** @type {typeof import("mcp-assay:plugin/assess@0.1.0")} */
export const assess = { run: (batch) => attempts(batch, CHECK).map(rule) };

/** @param {Attempt} attempt */
function rule(attempt) {
  const [control, probe] = [attempt.controls.at(-1), attempt.steps.at(-1)].map(replyJson);
  if (!probe.includes("DEBUG") || control.includes("DEBUG")) {
    return attempt.passed("The argument added no debug output.");
  }
  // The host accepts `proven` only with a citation of something that it saw.
  return attempt.failed("medium", "`debug: true` turns on debug output.", attempt.difference());
}
