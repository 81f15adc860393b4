// The source text at which a field is read. It shows what a Proxy cannot: `===` and `typeof`.
"use strict";

const { readFileSync } = require("node:fs");
const { fileURLToPath } = require("node:url");
const { isNamed } = require("./shape.cjs");

/** Taken before it is watched, so that these patterns are not reported as the server's. */
const { RegExp } = globalThis;

const BEFORE = 200;
const AFTER = 900;
const LITERAL = String.raw`"[^"\\\n]*"|'[^'\\\n]*'|-?\d+(?![\w.])|true\b|false\b|![01]\b`;
const MEMBER_TEST = /([\w$.]+|\[[^[\]]*\])\.(?:includes|has)\(\s*[\w$?.]*$/;
const NO_VARIABLE = /^(null|undefined|void|true|false|typeof)$/;
const ARRAY_TEST = /isArray\(\s*[\w$?.]*$/;

/** @type {Map<string, string>} */
const sources = new Map();

/** @param {string} name A script's path or URL. */
function pathOf(name) {
  return name.startsWith("file:") ? fileURLToPath(name) : name;
}

/** @param {string} name */
function sourceOf(name) {
  let source = sources.get(name);
  if (source === undefined) {
    try {
      source = readFileSync(pathOf(name), "utf8");
    } catch {
      source = "";
    }
    sources.set(name, source);
  }
  return source;
}

/** The nearest caller that is neither the sensor nor the runtime. */
function caller() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  /** @type {{stack?: NodeJS.CallSite[]}} */
  const holder = {};
  Error.prepareStackTrace = (_, frames) => frames;
  Error.stackTraceLimit = 10;
  Error.captureStackTrace(holder);
  const frames = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return frames?.find((frame) => {
    const name = frame.getFileName();
    return frame.isEval() || (name && !name.startsWith(__dirname) && !name.startsWith("node:"));
  });
}

/** @param {string} literal */
function valueOf(literal) {
  if (/^["']/.test(literal)) return literal.slice(1, -1);
  return /^[-\d]/.test(literal) ? Number(literal) : literal === "true" || literal === "!0";
}

class Site {
  /** @param {string} key The name that is being read or called. */
  constructor(key) {
    const frame = caller();
    const source = sourceOf(frame?.getFileName() ?? "");
    const position = frame?.getPosition() ?? 0;
    const offset = source.slice(position, position + key.length + 40).indexOf(key);
    const end = position + offset + key.length;
    this.key = key;
    /** Whether the name is written there, as opposed to computed. */
    this.isKnown = offset >= 0;
    this.before = this.isKnown ? source.slice(Math.max(0, end - BEFORE), end - key.length) : "";
    this.after = this.isKnown ? source.slice(end, end + AFTER).replace(/^["']\]/, "") : "";
  }

  get isCall() {
    return /^\s*(\?\.)?\(/.test(this.after);
  }

  /** The property that is read next. */
  get next() {
    return /^\s*\??\.\s*([\w$]+)/.exec(this.after)?.[1];
  }

  /** Whether the next read fails on `undefined`. */
  get needsValue() {
    return /^\s*\.\s*[\w$]/.test(this.after);
  }

  /** Whether the next read is of a list, and fails on `undefined`. */
  get needsList() {
    return /^\s*\.\s*(length|map|forEach|filter|some)\b/.test(this.after);
  }

  /** Each match of `pattern` in the text that follows, where `@` is the field or its variable. */
  #find(/** @type {string} */ pattern) {
    const alias = /([\w$]+)\s*=\s*[\w$?.]+\.$/.exec(this.before)?.[1];
    const isAliased = alias && /^\s*[;,\n|?]/.test(this.after) && !this.next;
    const names = [this.key, ...(isAliased ? [alias] : [])].map((it) => it.replace(/\W/g, "\\$&"));
    const subject = String.raw`(?<![\w$])(?:${names.join("|")})(?![\w$])`;
    const start = /(typeof |switch ?\(|["'] ?[!=]==? ?(typeof )?)?[\w$?.]*$/.exec(this.before);
    const text = (start?.[0] ?? "") + this.key + this.after;
    const opening = /["'][^"'\n]*["'] ?[!=]==? ?(typeof )?[\w$?.]*$/.exec(this.before)?.[0];
    const whole = opening ? opening + this.key + this.after : text;
    return [
      ...whole.matchAll(
        new RegExp(
          pattern.replace("@", () => subject),
          "g",
        ),
      ),
    ];
  }

  /** The type that it is tested for. */
  get testedType() {
    if (!this.isKnown) return undefined;
    if (ARRAY_TEST.test(this.before) && /^\s*\)/.test(this.after)) return "array";
    const types = "(string|number|boolean)";
    const [test] = [
      ...this.#find(String.raw`typeof [\w$?.]*@\s*[!=]==?\s*["']${types}`),
      ...this.#find(String.raw`["']${types}["']\s*[!=]==?\s*typeof [\w$?.]*@(?!\??\.)`),
    ];
    return test?.[1];
  }

  /** The literals that it is compared with and that do not mean failure, the likeliest first. */
  get literals() {
    if (!this.isKnown || this.next || this.testedType) return [];
    const path = String.raw`(?<!typeof [\w$?.]*)`;
    const tests = [
      ...this.#find(String.raw`${path}@\s*([!=])==?\s*(${LITERAL})`).map((it) => [it[1], it[2]]),
      ...this.#find(String.raw`(${LITERAL})\s*([!=])==?\s*[\w$?.]*@(?!\??\.)`).map((it) => [
        it[2],
        it[1],
      ]),
      ...this.#find(String.raw`@\s*\)\s*\{\s*case\s*(${LITERAL})`).map((it) => ["=", it[1]]),
    ];
    const isCode = /code|status|errno|^ret$/i.test(this.key);
    const ranked = tests.flatMap(([operator, literal]) => {
      const value = valueOf(literal);
      if (typeof value === "boolean") {
        return isNamed(this.key, "left_out") ? [] : [{ value: true, rank: 0 }];
      }
      const isGood =
        typeof value === "string"
          ? !isNamed(value, "failure") && value !== "object" && !isNamed(this.key, "left_out")
          : isCode && (value === 0 || value === 1 || (value >= 200 && value < 203));
      const rank = isNamed(`${value}`, "success") ? 0 : operator === "!" ? 1 : 2;
      return isGood ? [{ value: /** @type {unknown} */ (value), rank }] : [];
    });
    return ranked.sort((one, other) => one.rank - other.rank).map(({ value }) => value);
  }

  /** An expression for the list of values that it is compared with right here. */
  get comparedValues() {
    const variable = /^\s*[!=]==?\s*([A-Za-z_$][\w$.]*)(?![\w$.(])/.exec(this.after)?.[1];
    if (variable) return NO_VARIABLE.test(variable) ? undefined : `[${variable}]`;
    const list = /^\s*\)/.test(this.after) && MEMBER_TEST.exec(this.before)?.[1];
    return list ? `[...${list}]` : undefined;
  }
}

module.exports = { Site, pathOf, sourceOf };
