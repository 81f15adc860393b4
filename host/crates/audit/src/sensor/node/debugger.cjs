// The process's own inspector: exceptions, evaluated text, and the variables of the caller.
"use strict";

const { Session } = require("node:inspector");
const { note } = require("./signals.cjs");

/** Each pause is slow, so a server that throws without end is followed only this far in a call. */
const MAX_PAUSES = 100;

const session = new Session();
session.connect();
/** @type {Set<string>} */
const ownScripts = new Set();
/** @type {Set<string>} */
const sensorScripts = new Set();
/** @type {string[]} */
let evaluated = [];
/** @type {((frames: any[]) => void) | undefined} */
let onPause;
let isArmed = false;
let pauses = 0;

/**
 * A session on its own thread answers before `post` returns.
 * @param {string} method
 * @param {object} [params]
 * @returns {any}
 */
function ask(method, params) {
  let answer;
  session.post(method, params, (_, result) => (answer = result));
  return answer;
}

/**
 * The strings and numbers in the list that `expression` gives in the code that reads an answer.
 * @param {string} expression
 * @returns {unknown[]}
 */
function evaluate(expression) {
  if (!isArmed || ++pauses > MAX_PAUSES) return [];
  /** @type {any} */
  let values;
  onPause = (frames) => {
    const frame = frames.find(({ location }) => !sensorScripts.has(location.scriptId));
    const params = {
      callFrameId: frame?.callFrameId,
      expression,
      returnByValue: true,
      silent: true,
      throwOnSideEffect: true,
    };
    values = ask("Debugger.evaluateOnCallFrame", params)?.result.value;
  };
  // eslint-disable-next-line no-debugger
  debugger;
  onPause = undefined;
  return [values].flat().filter((it) => typeof it === "string" || typeof it === "number");
}

/** @param {(url: string) => boolean} isOwn */
function arm(isOwn) {
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url } }) => {
    if (url.includes(__dirname)) sensorScripts.add(scriptId);
    else if (isOwn(url)) ownScripts.add(scriptId);
    else if (isArmed && !onPause && !/^(node:|file:|wasm:|\/)/.test(url)) evaluated.push(scriptId);
  });
  session.on("Debugger.scriptFailedToParse", ({ params: { scriptId, url } }) => {
    if (isArmed && !/^(node:|file:|\/)/.test(url)) evaluated.push(scriptId);
  });
  session.on("Debugger.paused", ({ params: { callFrames, data } }) => {
    onPause?.(callFrames);
    if (data && callFrames.some(({ location }) => ownScripts.has(location.scriptId))) {
      const { description, value } = /** @type {any} */ (data);
      note("exception", `${description ?? value}`.split("\n    at ")[0]);
    }
    if (++pauses > MAX_PAUSES) ask("Debugger.setPauseOnExceptions", { state: "none" });
  });
  ask("Debugger.enable");
  isArmed = true;
}

/** Notes the text that was evaluated, and gets ready for the next call. */
function flush() {
  // The text that a call evaluates last is the likeliest to be its input.
  for (const scriptId of evaluated.slice(-MAX_PAUSES).reverse()) {
    note("evaluator", ask("Debugger.getScriptSource", { scriptId })?.scriptSource);
  }
  [evaluated, pauses] = [[], 0];
  ask("Debugger.setPauseOnExceptions", { state: "all" });
}

module.exports = { arm, ask, evaluate, flush };
