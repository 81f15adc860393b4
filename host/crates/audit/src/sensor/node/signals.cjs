// What has been seen since the last reading, and the means to see calls.
"use strict";

const MAX_OF_A_KIND = 32;
const MAX_TEXT = 4096;

/** @type {Map<string, Set<string>>} */
let seen = new Map();

/**
 * @param {string} kind `exception`, `variable`, or the name of a sink.
 * @param {unknown} text
 */
function note(kind, text) {
  const texts = seen.get(kind) ?? new Set();
  if (typeof text === "string" && text && texts.size < MAX_OF_A_KIND) {
    seen.set(kind, texts.add(text.slice(0, MAX_TEXT)));
  }
}

function take() {
  const taken = [...seen].flatMap(([kind, texts]) => [...texts].map((text) => [kind, text]));
  seen = new Map();
  return taken;
}

/**
 * Has `look` told of each call of a method, also of one that throws.
 * @param {any} holder
 * @param {string} name
 * @param {(args: any[], result: any, self: any) => unknown} look
 */
function spy(holder, name, look) {
  if (typeof holder?.[name] !== "function") return;
  /** @type {ProxyHandler<any>["apply"]} */
  const apply = (original, self, args) => {
    let result;
    try {
      return (result = Reflect.apply(original, self, args));
    } finally {
      try {
        look(args, result, self);
      } catch {
        // The server must not fail for the sensor's sake.
      }
    }
  };
  Reflect.set(holder, name, new Proxy(holder[name], { apply }));
}

module.exports = { note, spy, take };
