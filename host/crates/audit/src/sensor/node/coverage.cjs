// Which lines of the server's own files have run.
"use strict";

const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { basename, dirname, join } = require("node:path");
const { ask } = require("./debugger.cjs");
const { pathOf, sourceOf } = require("./site.cjs");

/** Packages that only start the server. */
const LAUNCHERS = /^(npm|npx|pnpm|yarn|corepack|tsx|ts-node|cross-env|dotenv-cli)$/;
/** A minified line counts once for each run of this many characters. */
const LINE_LENGTH = 120;

/** @type {string | undefined} */
let root;
/** @type {Map<string, {starts: number[], hasRun: Uint8Array}>} */
const files = new Map();

/** The folder of the package that the main script belongs to. */
function findRoot() {
  const script = require.main?.filename ?? process.argv[1] ?? "";
  if (!existsSync(script)) return undefined;
  const start = dirname(realpathSync(script));
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, "package.json");
    if (existsSync(manifest) && /"name"\s*:/.test(readFileSync(manifest, "utf8"))) {
      return LAUNCHERS.test(basename(folder)) ? undefined : join(folder, "/");
    }
  }
  return join(start, "/");
}

/** @param {string} url */
function isOwn(url) {
  const path = pathOf(url);
  return (
    root !== undefined && path.startsWith(root) && !path.includes("node_modules/", root.length)
  );
}

/**
 * Where each line of code starts. Bundlers name the file that each part came from, and the parts
 * from other packages are left out.
 * @param {string} source
 */
function lineStarts(source) {
  const starts = [];
  let isForeign = false;
  for (const { 0: line, index } of source.matchAll(/\S.*/g)) {
    if (/^\/\/(#region)? \S+\.\w+$/.test(line)) isForeign = line.includes("node_modules/");
    if (isForeign || /^(\/[/*]|\*|#!)|^[\s\])};,]*$/.test(line)) continue;
    for (let at = 0; at < line.length; at += LINE_LENGTH) starts.push(index + at);
  }
  return starts;
}

function install() {
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
}

function arm() {
  root = findRoot();
}

/** For each file, the lines that have run for the first time. */
function take() {
  /** @type {import("node:inspector").Profiler.ScriptCoverage[]} */
  const scripts = ask("Profiler.takePreciseCoverage")?.result ?? [];
  return scripts
    .filter(({ url }) => isOwn(url))
    .map(({ url, functions }) => {
      const source = sourceOf(url);
      const starts = files.get(url)?.starts ?? lineStarts(source);
      const hasRun = files.get(url)?.hasRun ?? new Uint8Array(starts.length);
      files.set(url, { starts, hasRun });
      // Each range comes after those that hold it, and overrules them.
      const isCovered = new Uint8Array(source.length);
      for (const { count, startOffset, endOffset } of functions.flatMap(({ ranges }) => ranges)) {
        isCovered.fill(count ? 1 : 0, startOffset, endOffset);
      }
      const ran = [...starts.keys()].filter((line) => isCovered[starts[line]] && !hasRun[line]);
      ran.forEach((line) => (hasRun[line] = 1));
      return { file: pathOf(url), lines: starts.length, ran };
    });
}

module.exports = { arm, install, isOwn, take };
