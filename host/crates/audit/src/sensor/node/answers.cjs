// Finds the answers of backends and helper programs among all the JSON that the server parses.
"use strict";

const children = require("node:child_process");
const { watch } = require("./placeholders.cjs");
const { Shape } = require("./shape.cjs");
const { spy } = require("./signals.cjs");

/** The stand-in spells a number in white space, after the first bracket. */
const MARK = /^\s*[[{]\t([ \t]{20})/;
/** Past this many in one call, the server is in a loop that made-up fields may be feeding. */
const MAX_ANSWERS = 32;
const SHORT_WAIT = 20;
const RESOLVER = /^function \(\) \{ \[native code\] \}$/;
const MAX_KEPT = 256;
const MAX_OUTPUT = 64 << 10;

/** @typedef {{number: number} | {program: string, args: string[]}} Origin */

/** @type {{origin: Origin, shape: Shape}[]} */
let answers = [];
/** @type {{origin: Origin, output: string}[]} */
let runs = [];
let count = 0;
let waits = 0;

/**
 * @param {string} text
 * @returns {{origin: Origin, isGeneric: boolean} | undefined}
 */
function recognise(text) {
  const bits = MARK.exec(text)?.[1].replace(/ /g, "0").replace(/\t/g, "1");
  if (bits) return { origin: { number: parseInt(bits.slice(1), 2) }, isGeneric: bits[0] === "1" };
  const run = runs.findLast(({ output }) => output.trim() === text.trim());
  return run && { origin: run.origin, isGeneric: false };
}

/**
 * @param {string[]} words
 * @param {unknown} output
 */
function noteRun(words, output) {
  const isShell = /(^|\/)(ba|da)?sh$/.test(words[0]) && words[1] === "-c";
  const [program, ...args] = isShell ? words[2].trim().split(/\s+/) : words;
  const run = { origin: { program, args }, output: `${output ?? ""}`.slice(0, MAX_OUTPUT) };
  runs = [...runs.slice(-MAX_ANSWERS), run];
  return run;
}

function followPrograms() {
  spy(children.ChildProcess.prototype, "spawn", (_args, _result, child) => {
    const run = noteRun(child.spawnargs, "");
    if (!child.stdout) return;
    spy(child.stdout, "push", ([chunk]) => {
      if (chunk && run.output.length < MAX_OUTPUT) run.output += chunk;
    });
  });
  /** @param {any[]} args */
  const words = ([file, list]) => [file, ...(Array.isArray(list) ? list : [])];
  spy(children, "execSync", ([line], output) => noteRun(["sh", "-c", line], output));
  spy(children, "execFileSync", (args, output) => noteRun(words(args), output));
  spy(children, "spawnSync", (args, result) => noteRun(words(args), result?.stdout));
}

/** Cuts short the waits between polls: a timer that only settles a promise, after an answer. */
function hurry() {
  /** @type {ProxyHandler<any>["apply"]} */
  const apply = (original, self, [then, delay, ...rest]) => {
    const isSleep =
      count > 0 &&
      count < MAX_ANSWERS &&
      !rest.length &&
      then?.name === "" &&
      RESOLVER.test(`${then}`);
    const isCut = isSleep && delay > SHORT_WAIT && ++waits <= MAX_ANSWERS;
    return Reflect.apply(original, self, [then, isCut ? SHORT_WAIT : delay, ...rest]);
  };
  globalThis.setTimeout = new Proxy(setTimeout, { apply });
}

function install() {
  followPrograms();
  hurry();
  const { parse } = JSON;
  JSON.parse = (text, reviver) => {
    const value = parse(text, reviver);
    const found = typeof value === "object" && value && recognise(`${text}`);
    if (!found || ++count > MAX_ANSWERS) return value;
    const shape = new Shape("");
    if (found.isGeneric) shape.fallback = value;
    answers = [...answers.slice(-MAX_KEPT), { origin: found.origin, shape }];
    return watch(shape, value);
  };
}

/** The answers that were read since the last time. */
function take() {
  const read = answers.filter(({ shape }) => shape.wasRead);
  read.forEach(({ shape }) => (shape.wasRead = false));
  [count, waits, runs] = [0, 0, []];
  return read.map(({ origin, shape }) => ({ origin, schema: shape.schema() }));
}

module.exports = { install, take };
