// Reads one level of a validator's schema. Of a union it takes the first choice that is no failure.
"use strict";

const { FORMATS, MAP_KEY, isNamed, typeOf } = require("./shape.cjs");

/**
 * @typedef {import("./shape.cjs").Rule} Rule
 * @typedef {import("./shape.cjs").Describe} Describe
 */

const KEYWORDS = [
  "enum",
  "format",
  "pattern",
  "minimum",
  "maximum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
];
/** @type {Record<string, string>} */
const FORMAT_NAMES = { url: "uri", datetime: "date-time", guid: "uuid" };
/** @type {Record<string, [string, string]>} */
const BOUNDS = { string: ["minLength", "maxLength"], array: ["minItems", "maxItems"] };
/** @type {Rule} */
const DATE = { type: "string", limits: { format: "date-time" } };

/** @param {unknown[]} values @returns {Rule} */
function oneOf(values) {
  const choices = values.filter((value) => value !== undefined);
  return { type: choices.length ? typeOf(choices[0]) : undefined, limits: { enum: choices } };
}

/**
 * @param {any[]} options
 * @param {Describe} describe
 * @returns {Rule}
 */
function union(options, describe) {
  const rules = options.map((option) => describe(option));
  /** @param {Rule} rule */
  const isFailure = ({ fields }) =>
    fields?.some(([name, inner]) => {
      // Only one level is read, since unions may hold themselves.
      const { limits, isOptional } = /^(error|status|type|ok|success)$/.test(name)
        ? describe(inner)
        : { limits: undefined, isOptional: true };
      return (
        !isOptional &&
        (name === "error" ||
          limits?.enum?.every((/** @type {unknown} */ it) => isNamed(`${it}`, "failure")))
      );
    });
  const values = rules.filter((rule) => rule.type && rule.type !== "null");
  return {
    ...(values.find((rule) => !isFailure(rule)) ?? rules[0]),
    isNullable: rules.some((rule) => rule.type === "null" || rule.isNullable),
    isOptional: rules.some((rule) => rule.isOptional),
  };
}

/** @param {Rule[]} rules @returns {Rule} */
function allOf(rules) {
  return Object.assign({}, ...rules, { fields: rules.flatMap((rule) => rule.fields ?? []) });
}

/**
 * A map whose values may be anything is an open object.
 * @param {any} values
 * @param {Describe} describe
 * @returns {Rule}
 */
function map(values, describe, key = MAP_KEY) {
  return { type: "object", isOpen: true, fields: describe(values).type ? [[key, values]] : [] };
}

/**
 * @param {string} type
 * @param {{kind: string, value?: any, isExclusive?: boolean}[]} checks
 * @returns {Rule}
 */
function checked(type, checks) {
  const [least, most] = BOUNDS[type] ?? ["minimum", "maximum"];
  /** @type {Record<string, unknown>} */
  const limits = {};
  for (const { kind, value, isExclusive } of checks) {
    if (kind === "min" || kind === "length")
      limits[least] = Number(value) + Number(Boolean(isExclusive));
    if (kind === "max" || kind === "length")
      limits[most] = Number(value) - Number(Boolean(isExclusive));
    if (kind === "regex") limits.pattern = value.source;
    if (/^(url|datetime|date|time|email|uuid|guid)$/.test(kind))
      limits.format = FORMAT_NAMES[kind] ?? kind;
    if (/^u?int|^safeint/.test(kind)) type = "integer";
  }
  return { type, limits };
}

/** @param {Record<string, unknown>} shape @param {boolean} isStrict @param {boolean} isOpen @returns {Rule} */
function object(shape, isStrict, isOpen) {
  const limits = isStrict ? { additionalProperties: false } : {};
  return { type: "object", fields: Object.entries(shape), isOpen, limits };
}

/**
 * The kinds that both generations of zod define alike.
 * @param {string} kind
 * @param {any} def
 * @param {Describe} describe
 * @returns {Rule}
 */
function fromZod(kind, def, describe) {
  switch (kind) {
    case "boolean":
    case "null":
      return { type: kind };
    case "date":
      return DATE;
    case "undefined":
    case "never":
      return { isOptional: true };
    case "optional":
    case "default":
    case "prefault":
    case "catch":
      return { ...describe(def.innerType), isOptional: true };
    case "nullable":
      return { ...describe(def.innerType), isNullable: true };
    case "readonly":
    case "nonoptional":
      return describe(def.innerType);
    case "lazy":
      return describe(def.getter());
    case "union":
    case "discriminatedunion":
      return union([...def.options.values()], describe);
    case "intersection":
      return allOf([describe(def.left), describe(def.right)]);
    case "tuple":
      return { type: "array", items: def.items[0], limits: { minItems: def.items.length } };
    case "record": {
      const { limits } = describe(def.keyType);
      return map(def.valueType, describe, limits?.enum?.[0] ?? FORMATS[limits?.format]);
    }
    case "pipe":
    case "pipeline": {
      const rule = describe(def.in);
      const chosen = rule.type ? rule : describe(def.out);
      return { ...chosen, transforms: chosen.type === "object" || chosen.type === "array" };
    }
    default:
      return {};
  }
}

/** @type {Describe} */
function fromZod3({ _def: def }) {
  const kind = `${def.typeName}`.slice(3).toLowerCase();
  switch (kind) {
    case "string":
    case "number":
      return checked(
        kind,
        def.checks.map((/** @type {any} */ it) => ({
          kind: it.kind,
          value: it.regex ?? it.value,
          isExclusive: it.inclusive === false,
        })),
      );
    case "array": {
      const bounds = { min: def.minLength, max: def.maxLength, length: def.exactLength };
      const checks = Object.entries(bounds).flatMap(([kind, it]) =>
        it ? [{ kind, value: it.value }] : [],
      );
      return { ...checked(kind, checks), items: def.type };
    }
    case "object":
      return object(def.shape(), def.unknownKeys === "strict", def.unknownKeys === "passthrough");
    case "literal":
      return oneOf([def.value]);
    case "enum":
    case "nativeenum":
      return oneOf(Object.values(def.values));
    case "branded":
      return fromZod3(def.type);
    case "effects": {
      const rule = fromZod3(def.schema);
      const isNested = rule.type === "object" || rule.type === "array";
      return {
        ...rule,
        transforms: rule.transforms || (isNested && def.effect.type !== "refinement"),
      };
    }
    default:
      return fromZod(kind, def, fromZod3);
  }
}

/** @type {Describe} */
function fromZod4({ _zod: { def } }) {
  const checks = [def, ...(def.checks ?? []).map((/** @type {any} */ it) => it._zod.def)].map(
    (it) => ({
      kind:
        it.format ??
        /** @type {Record<string, string>} */ ({
          min_length: "min",
          greater_than: "min",
          max_length: "max",
          less_than: "max",
          length_equals: "length",
        })[it.check] ??
        "",
      value: it.pattern ?? it.minimum ?? it.maximum ?? it.length ?? it.value,
      isExclusive: it.inclusive === false,
    }),
  );
  switch (def.type) {
    case "string":
    case "number":
      return checked(def.type, checks);
    case "array":
      return { ...checked(def.type, checks), items: def.element };
    case "object": {
      const isStrict = def.catchall?._zod.def.type === "never";
      return object(def.shape, isStrict, Boolean(def.catchall) && !isStrict);
    }
    case "literal":
      return oneOf(def.values);
    case "enum":
      return oneOf(Object.values(def.entries));
    default:
      return fromZod(def.type, def, fromZod4);
  }
}

/**
 * @param {any} root What `$ref` points into.
 * @returns {Describe}
 */
function fromJsonSchema(root) {
  /** @type {Describe} */
  const describe = (schema) => {
    if (typeOf(schema) !== "object") return {};
    if (schema.optional) return { ...describe(schema.optional), isOptional: true };
    if (schema.$ref)
      return describe(
        schema.$ref
          .split("/")
          .slice(1)
          .reduce((/** @type {any} */ at, /** @type {string} */ key) => at?.[key], root),
      );
    if (schema.anyOf ?? schema.oneOf) return union(schema.anyOf ?? schema.oneOf, describe);
    if (schema.allOf) return allOf(schema.allOf.map(describe));
    if ("const" in schema || schema.enum) return oneOf(schema.enum ?? [schema.const]);
    const types = [schema.type ?? (schema.properties && "object")].flat();
    const rule = {
      type: types.find((type) => type !== "null") ?? types[0],
      isNullable: types.includes("null"),
    };
    if (rule.type !== "object") {
      const limits = Object.fromEntries(
        KEYWORDS.filter((it) => it in schema).map((it) => [it, schema[it]]),
      );
      return { ...rule, limits, items: schema.items };
    }
    if (!schema.properties) return { ...map(schema.additionalProperties, describe), ...rule };
    const fields = Object.entries(schema.properties).map(([name, it]) => [
      name,
      schema.required?.includes(name) ? it : { optional: it },
    ]);
    const isStrict = schema.additionalProperties === false;
    return { ...object(Object.fromEntries(fields), isStrict, !isStrict), ...rule };
  };
  return describe;
}

/**
 * A validator here is an attribute of a model: the name of its type, and whether it is required.
 * @param {Record<string, any>} models
 * @param {Record<string, any>} enums
 * @param {Record<string, string[]>} unions
 * @returns {Describe}
 */
function fromGeneratedClient(models, enums, unions) {
  /** @param {string} type */
  const required = (type) => ({ type, required: true });
  /** @param {string} type @returns {Rule} */
  const ofType = (type) => {
    const [, item] = /^Array<(.*)>$/.exec(type) ?? /^\[([^,\]]*)/.exec(type) ?? [];
    const [, value] = /^\{ \[key: string\]: (.*); \}$/.exec(type) ?? [];
    if (item) return { type: "array", items: required(item) };
    if (value) return map(required(value), describe);
    if (/^(string|number|boolean)$/.test(type)) return { type };
    if (type === "Date") return DATE;
    if (enums[type]) return oneOf(Object.values(enums[type]));
    if (unions[type]) return ofType(unions[type][0]);
    const attributes = Object.values(models[type]?.getAttributeTypeMap?.() ?? {});
    const fields = attributes.filter((it) => it.baseName !== "additionalProperties");
    return fields.length ? { type: "object", fields: fields.map((it) => [it.baseName, it]) } : {};
  };
  /** @type {Describe} */
  const describe = (attribute) => ({ ...ofType(attribute.type), isOptional: !attribute.required });
  return describe;
}

module.exports = { fromGeneratedClient, fromJsonSchema, fromZod3, fromZod4 };
