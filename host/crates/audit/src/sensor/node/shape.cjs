// What is known of one place in an answer, as a tree that becomes a JSON Schema.
"use strict";

/** @type {Record<string, string>} */
const patterns = require("../names.json");

const MAX_DEPTH = 10;
const MAX_OPTIONAL_DEPTH = 5;
const MAX_FIELDS = 800;
const MAX_CHOICES = 12;
/** The one key of an object that is used as a map. */
const MAP_KEY = "sample";
/** @type {Record<string, string>} */
const FORMATS = {
  "date-time": "2024-01-01T00:00:00Z",
  date: "2024-01-01",
  time: "00:00:00",
  uri: "https://backend.example/sample",
  email: "sample@backend.example",
  uuid: "3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40",
};
/** @type {Record<string, Record<string, unknown>>} */
const EMPTY = { array: { maxItems: 0 }, boolean: { enum: [false] }, string: { enum: [""] } };

const kinds = new Map(Object.entries(patterns).map(([kind, it]) => [kind, new RegExp(it)]));

/**
 * Whether `name` is of one of the kinds in `names.json`.
 * @param {string} name
 * @param {string} kind
 */
function isNamed(name, kind) {
  const words = name.replace(/([a-z\d])([A-Z])/g, "$1_$2").replace(/[-.]/g, "_");
  return Boolean(kinds.get(kind)?.test(name === "-1" ? name : words.toLowerCase()));
}

/** @param {unknown} value */
function typeOf(value) {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/**
 * One level of a validator's schema. `type` is absent if it takes anything.
 * @typedef {object} Rule
 * @property {string} [type]
 * @property {Record<string, any>} [limits] JSON Schema's keywords, such as `enum`.
 * @property {[string, any][]} [fields]
 * @property {any} [items]
 * @property {boolean} [isOptional]
 * @property {boolean} [isNullable]
 * @property {boolean} [isOpen] Whether other fields get through.
 * @property {boolean} [transforms] Whether its output has another shape than its input.
 * @typedef {(validator: any) => Rule} Describe
 */

class Shape {
  /**
   * @param {string} name
   * @param {Shape} [parent]
   */
  constructor(name, parent) {
    this.name = name;
    this.parent = parent;
    /** @type {Shape} */
    this.root = parent?.root ?? this;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {string | undefined} */
    this.type = undefined;
    /** @type {Record<string, any>} */
    this.limits = {};
    /** @type {Map<string, Shape>} */
    this.fields = new Map();
    /** @type {Shape | undefined} */
    this.items = undefined;
    /** @type {any} What the generic answer has here. */
    this.fallback = undefined;
    /** @type {unknown[] | undefined} All that a validator allows; the schema has only the first. */
    this.choices = undefined;
    /** Whether a validator has fixed its type, and its fields. */
    this.isDeclared = false;
    this.isClosed = false;
    this.transforms = false;
    /** Of a root: how many fields it has in all, and whether it was read since the last reading. */
    this.size = 0;
    this.wasRead = true;
  }

  /** How many of the fields that lead here have this name. @param {string} name @returns {number} */
  repeats(name) {
    return this.parent ? this.parent.repeats(name) + Number(this.name === name) : 0;
  }

  /** Whether a field may be made up here. Trees end after one level. @param {string} name */
  hasRoomFor(name) {
    const most = isNamed(name, "plural") && name !== "data" ? 1 : 2;
    return this.repeats(name) < most && this.isSmall(MAX_DEPTH);
  }

  /** @param {number} depth */
  isSmall(depth) {
    return this.depth < depth && this.root.size < MAX_FIELDS;
  }

  /** @param {string} type */
  use(type) {
    if (!this.isDeclared) this.type = type;
    return this;
  }

  /** @param {string} name */
  field(name) {
    this.use("object");
    let field = this.fields.get(name);
    if (!field) {
      this.fields.set(name, (field = new Shape(name, this)));
      this.root.size += 1;
    }
    return field;
  }

  item() {
    this.use("array");
    this.items ??= new Shape("", this);
    if (Array.isArray(this.fallback)) this.items.fallback = this.fallback[0];
    return this.items;
  }

  /** Notes a value that it was compared with. @param {unknown} value */
  expect(value) {
    if (this.choices) this.limits.enum = [...new Set([...(this.limits.examples ?? []), value])];
    const known = this.use(typeOf(value)).limits.examples ?? [];
    this.limits.examples = [...new Set([...known, value])].slice(0, MAX_CHOICES);
  }

  /**
   * Takes over a validator's schema.
   * @param {any} validator
   * @param {Describe} describe
   */
  declare(validator, describe, rule = describe(validator)) {
    this.root.transforms ||= Boolean(rule.transforms);
    if (!rule.type || this.depth > MAX_DEPTH + 4) return;
    this.type = rule.type;
    this.isDeclared = true;
    this.isClosed = !rule.isOpen;
    Object.assign(this.limits, rule.limits);
    if (this.limits.enum) {
      /** @param {unknown} choice */
      const rank = (choice) => +isNamed(`${choice}`, "failure") - +isNamed(`${choice}`, "success");
      const choices = [...this.limits.enum].sort((one, other) => rank(one) - rank(other));
      this.choices = choices;
      this.limits.enum = choices.slice(0, MAX_CHOICES);
    }
    if (rule.items) this.item().declare(rule.items, describe);
    if (this.limits.additionalProperties === false) {
      const declared = new Set(rule.fields?.map(([name]) => name));
      for (const name of this.fields.keys()) if (!declared.has(name)) this.fields.delete(name);
    }
    // All fields of one level come before those of the next, in case the room runs out.
    const later = [];
    for (const [name, inner] of rule.fields ?? []) {
      const wanted = describe(inner);
      const isLeftOut = isNamed(name, "left_out");
      if (!isLeftOut && this.hasRoomFor(name) && this.isSmall(MAX_OPTIONAL_DEPTH)) {
        later.push({ field: this.field(name), inner, wanted });
      } else if (!wanted.isOptional) {
        const empty = (isLeftOut || wanted.type === "array") && EMPTY[wanted.type ?? ""];
        const least = wanted.isNullable
          ? { type: "null" }
          : { type: wanted.type, limits: empty || {} };
        const isEnded = wanted.isNullable || (empty && !wanted.limits?.enum);
        later.push({ field: this.field(name), inner, wanted: isEnded ? least : wanted });
      }
    }
    for (const { field, inner, wanted } of later) field.declare(inner, describe, wanted);
  }

  /** A plain value of this shape. @returns {any} */
  sample() {
    const { limits } = this;
    const chosen = limits.examples ?? limits.enum;
    if (chosen?.length) return chosen[0];
    switch (this.type) {
      case "object":
        return Object.fromEntries([...this.fields].map(([name, it]) => [name, it.sample()]));
      case "array": {
        const length = Math.min(limits.maxItems ?? 8, Math.max(limits.minItems ?? 1, 1));
        return Array.from({ length }, () => this.item().sample());
      }
      case "integer":
      case "number":
        return Math.min(limits.maximum ?? Infinity, Math.max(limits.minimum ?? 1, 1));
      case "boolean":
        return true;
      case "null":
        return null;
      case undefined:
        return this.fallback ?? this.text();
      default:
        return this.text();
    }
  }

  text() {
    const { format, minLength, maxLength } = this.limits;
    if (format in FORMATS) return FORMATS[format];
    if (isNamed(this.name, "date")) return FORMATS["date-time"];
    if (isNamed(this.name, "url")) return FORMATS.uri;
    return "sample".padEnd(Math.min(minLength ?? 0, 256), "0").slice(0, maxLength);
  }

  /** @returns {Record<string, unknown>} */
  schema() {
    const type = this.type ?? (this.fallback === undefined ? undefined : typeOf(this.fallback));
    /** @type {Record<string, unknown>} */
    const schema = { type, ...this.limits };
    if (type === "object") {
      schema.properties = Object.fromEntries(
        [...this.fields].map(([name, it]) => [name, it.schema()]),
      );
      schema.required = [...this.fields.keys()];
    } else if (type === "array" && this.limits.maxItems !== 0) {
      schema.items = this.item().schema();
    }
    return schema;
  }
}

module.exports = { FORMATS, MAP_KEY, Shape, isNamed, typeOf };
