// Proxies round an answer that make up what is missing, and note how each part is used.
"use strict";

const { evaluate } = require("./debugger.cjs");
const { MAP_KEY, isNamed, typeOf } = require("./shape.cjs");
const { Site } = require("./site.cjs");

/** @typedef {import("./shape.cjs").Shape} Shape */

/** Libraries look for these on any object. */
const PROBES = /^(then|catch|pipe|nodeType|inspect|asymmetricMatch|prototype)$|^(__|\$\$|@@|_is)/;
/** Methods whose names no field has. The others count only where they are called. */
const PLAIN_METHODS = /^(forEach|flatMap|reduce|some|every|findIndex|to[A-Z]\w+|\w+With|trim)$/;
const { isArray } = Array;

/** @type {WeakMap<object, {shape: Shape, value: any}>} */
const watched = new WeakMap();

/**
 * What the server gets for `value`, which is `undefined` where the answer has none.
 * @param {Shape} shape
 * @param {any} value
 * @returns {any}
 */
function watch(shape, value) {
  if (watched.has(value)) return value;
  if (value === undefined) {
    const isKnown = shape.isDeclared || shape.limits.examples || shape.type === "string";
    if (isKnown && shape.type !== "object" && shape.type !== "array") return shape.sample();
  } else if (typeof value !== "object" || value === null) {
    if (!shape.type) shape.use(typeOf(value));
    return value;
  } else if (!isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) {
    return value;
  } else if (shape.parent && !shape.type) {
    shape.use(typeOf(value));
  }
  const proxy = new Proxy(value ?? {}, new Traps(shape, value));
  watched.set(proxy, { shape, value });
  return proxy;
}

/** A plain value in place of a watched one. @param {any} proxy */
function plain(proxy) {
  const entry = watched.get(proxy);
  if (!entry) return proxy;
  const { shape, value } = entry;
  return value === undefined || (shape.type ?? typeOf(value)) !== typeOf(value)
    ? shape.sample()
    : value;
}

/**
 * Reads a field. The source text at the place of reading may overrule what the answer has.
 * @param {Shape} shape
 * @param {string} key
 * @param {any} value
 * @param {Site} site
 */
function readField(shape, key, value, site) {
  const isGeneric = shape.fallback !== undefined && value === shape.fallback[key];
  const { literals, testedType, comparedValues, next } = site;
  if (value === undefined && !shape.fields.has(key)) {
    const isTreeEnd = shape.repeats(key) && isNamed(key, "plural") && key !== "data";
    const isLeftOut = (isNamed(key, "left_out") && !literals.length) || !shape.hasRoomFor(key);
    if (shape.isClosed || (isLeftOut && !site.needsValue && !isTreeEnd)) return undefined;
    if (isLeftOut && (site.needsList || isTreeEnd))
      shape.field(key).use("array").limits.maxItems = 0;
  }
  const field = shape.field(key);
  if (field.limits.maxItems === 0) return [];
  if (isGeneric && typeof value !== "boolean") [field.fallback, value] = [value, undefined];
  if (shape.isDeclared && !field.isDeclared && typeof value === "string") value = undefined;

  const compared = comparedValues ? evaluate(comparedValues) : [];
  const choices = [...compared.filter((it) => !isNamed(`${it}`, "failure")), ...literals].filter(
    (choice) =>
      !field.isDeclared || (field.choices?.includes(choice) ?? typeof choice === typeof value),
  );
  if (choices.length) {
    choices.forEach((choice) => field.expect(choice));
    return field.sample();
  }
  if (field.isDeclared) return watch(field, value);
  if (testedType && testedType !== typeOf(value) && (value === undefined || !field.type)) {
    field.use(testedType);
    return testedType === "array" ? watch(field, undefined) : field.sample();
  }
  const isUnfit =
    next &&
    value !== undefined &&
    (value === null || (typeof value !== "object" && !(next in Object(value))));
  if (value === undefined && /^\s*\)/.test(site.after)) {
    if (/\bDate(\.parse)?\([\w$?.]*$/.test(site.before))
      field.use("string").limits.format = "date-time";
    if (/\bURL\([\w$?.]*$/.test(site.before)) field.use("string").limits.format = "uri";
  }
  if (isUnfit) field.type = undefined;
  return watch(field, isUnfit ? undefined : value);
}

/** @implements {ProxyHandler<any>} */
class Traps {
  /**
   * @param {Shape} shape
   * @param {any} value
   */
  constructor(shape, value) {
    this.shape = shape;
    this.value = value;
    /** @type {Map<string | symbol, unknown>} What the server has assigned. */
    this.written = new Map();
  }

  /** It as a list. An object is its own single item. */
  list() {
    const { shape, value } = this;
    const item = shape.item();
    if (isArray(value)) return value.map((it) => watch(item, it));
    return [watch(item, shape.fallback === undefined ? value : undefined)];
  }

  /** Its type, given that it has a `length`. */
  get sequence() {
    const { shape, value } = this;
    const isList = value !== undefined || shape.type === "array" || isArray(shape.fallback);
    return isList || (shape.type !== "string" && isNamed(shape.name, "plural"))
      ? "array"
      : "string";
  }

  /** @param {string} hint */
  primitive(hint) {
    const { shape, value } = this;
    if (value !== undefined || shape.type === "object" || shape.type === "array") {
      return String(value ?? shape.sample());
    }
    if (hint === "number" && !shape.type && !isNamed(shape.name, "date")) shape.use("number");
    return shape.sample();
  }

  /**
   * @param {any} target
   * @param {string | symbol} key
   * @param {any} proxy
   */
  get(target, key, proxy) {
    const { shape, value } = this;
    shape.root.wasRead = true;
    if (this.written.has(key)) return this.written.get(key);
    if (key === Symbol.toPrimitive) return (/** @type {string} */ hint) => this.primitive(hint);
    if (key === Symbol.iterator) return () => this.list().values();
    if (key === Symbol.isConcatSpreadable) return isList(proxy);
    if (typeof key === "symbol" || PROBES.test(key)) return target[key];
    if (key === "toJSON") return () => plain(proxy);
    if (key === "toString" || key === "valueOf") return () => this.primitive("string");
    if (key in Object.prototype && !Object.hasOwn(target, key)) return target[key];
    if (
      /^\d$/.test(key) &&
      shape.type !== "object" &&
      !Object.hasOwn(isArray(value) ? {} : target, key)
    ) {
      const items = this.list();
      if (isArray(value) || key === "0") return items[Number(key)];
      // A pair, such as a time and a value.
      shape.limits.minItems = Math.max(shape.limits.minItems ?? 0, Number(key) + 1);
      return items[0];
    }
    if (isArray(value) && /^\d+$/.test(key)) return this.list()[Number(key)];
    if (
      key === "length" &&
      (isArray(value) || (shape.type !== "object" && !Object.hasOwn(target, key)))
    ) {
      return this.sequence === "array" ? this.list().length : shape.use("string").sample().length;
    }
    const site = new Site(key);
    const isListMethod = isArray(value) && key in Array.prototype;
    if (site.isCall || PLAIN_METHODS.test(key) || (isListMethod && !site.isKnown))
      return this.method(key);
    if (isArray(value) && (shape.isDeclared || shape.items)) return undefined;
    const holder = isArray(value) ? value[0] : (value ?? shape.fallback);
    const found =
      typeOf(holder) === "object" && Object.hasOwn(holder, key) ? holder[key] : undefined;
    // Code that takes either a list or a page of items has chosen already.
    if (shape.type === "array" && shape.items && found === undefined) return undefined;
    return readField(shape, key, found, site);
  }

  /**
   * A list has what is looked for in it. If that is from an answer too, both get one value.
   * @param {any} wanted
   */
  includes(wanted) {
    const item = this.shape.item();
    const other = watched.get(wanted)?.shape;
    const value = other ? other.text() : wanted;
    const isFit = !item.isDeclared || (item.choices?.includes(value) ?? item.type === typeof value);
    if (!isFit || !/^(string|number)$/.test(typeof value) || isNamed(`${value}`, "failure")) {
      return this.list().includes(wanted);
    }
    other?.expect(value);
    item.expect(value);
    return true;
  }

  /** @param {string} key */
  method(key) {
    const { shape, value } = this;
    const [ofList, ofText] = [key in Array.prototype, key in String.prototype];
    if (key === "includes" && this.sequence === "array") return this.includes.bind(this);
    /** @type {any} */
    let receiver;
    if (key === "toLocaleString" || (key in Number.prototype && value === undefined)) {
      receiver = shape.use("number").sample();
    } else if (ofList && (!ofText || this.sequence === "array")) {
      receiver =
        /^(push|pop|shift|unshift|splice)$/.test(key) && isArray(value) ? value : this.list();
    } else if (ofText && (value === undefined || !shape.parent)) {
      receiver = shape.use("string").sample();
    }
    return receiver?.[key]?.bind(receiver);
  }

  /**
   * @param {any} target
   * @param {string | symbol} key
   * @param {unknown} value
   */
  set(target, key, value) {
    this.written.set(key, value);
    return Reflect.set(target, key, value);
  }

  /**
   * @param {any} target
   * @param {string | symbol} key
   */
  has(target, key) {
    if (key in target || typeof key === "symbol" || isArray(target)) return key in target;
    if (this.shape.type === "array") return key === "0";
    return !PROBES.test(key) && readField(this.shape, key, undefined, new Site("\0")) !== undefined;
  }

  /** @param {any} target */
  ownKeys(target) {
    const { shape } = this;
    if (this.value !== undefined) return Reflect.ownKeys(target);
    if (shape.type === "array") return [...new Set(["0", ...Reflect.ownKeys(target)])];
    if (!shape.fields.size && shape.hasRoomFor(MAP_KEY)) shape.field(MAP_KEY);
    return [...new Set([...shape.fields.keys(), ...Reflect.ownKeys(target)])];
  }

  /**
   * @param {any} target
   * @param {string | symbol} key
   */
  getOwnPropertyDescriptor(target, key) {
    const own = Reflect.getOwnPropertyDescriptor(target, key);
    if (own || !Object.isExtensible(target) || !this.has(target, key)) return own;
    return { value: undefined, configurable: true, enumerable: true, writable: true };
  }
}

/** @param {any} proxy */
function isList(proxy) {
  const entry = watched.get(proxy);
  return entry?.shape.type ? entry.shape.type === "array" : isArray(proxy);
}

/** What is of no type yet becomes a list where the code would give up on anything else. */
function installListTest() {
  /** @type {any} */ (Array).isArray = (/** @type {any} */ value) => {
    const entry = watched.get(value);
    if (!entry) return isArray(value);
    const { shape } = entry;
    if (!shape.type && !isArray(value)) {
      const { before, after } = new Site("isArray");
      const insists =
        (/!\s*Array\.$/.test(before) &&
          /^\([^()]*\)[^;{]*?\)\s*\{?\s*(throw|return)\b/.test(after)) ||
        /^\([^()]*\)\s*\?[^;]*?:\s*\[\]/.test(after);
      if (insists || (shape.parent && isNamed(shape.name, "plural") && shape.name !== "data"))
        shape.item();
    }
    return isList(value);
  };
  const clone = structuredClone;
  globalThis.structuredClone = (value, options) =>
    watched.has(Object(value)) ? value : clone(value, options);
}

module.exports = { installListTest, plain, watch, watched };
