// When a validator gets a part of an answer, its schema is noted and it gets a value that fits.
"use strict";

const Module = require("node:module");
const { plain, watch, watched } = require("./placeholders.cjs");
const { fromGeneratedClient, fromJsonSchema, fromZod3, fromZod4 } = require("./rules.cjs");
const { isNamed } = require("./shape.cjs");

/** @typedef {import("./shape.cjs").Describe} Describe */

const { defineProperty } = Object;
const CLIENT_HOOK = Symbol.for("mcp-assay.generated-client");

/**
 * Notes the schema if `input` is watched. Returns a value that fits, and a way to watch the output.
 * @param {any} input
 * @param {any} validator
 * @param {Describe} describe
 */
function fit(input, validator, describe) {
  const shape = watched.get(input)?.shape;
  if (!shape) return undefined;
  const rule = describe(validator);
  if (!rule.type || (rule.type === "object" && !rule.fields?.length)) return undefined;
  // The schema of a failure is often tried first, and must not fit.
  const isForFailure = rule.fields?.some(([name, inner]) => {
    const { isOptional, isNullable, type } = describe(inner);
    return (
      /^error$/i.test(name) &&
      isNamed(name, "left_out") &&
      !isOptional &&
      !isNullable &&
      type !== "boolean"
    );
  });
  if (isForFailure) return { value: plain(input), follow: (/** @type {any} */ output) => output };
  shape.root.wasRead = true;
  shape.root.transforms = false;
  shape.declare(validator, describe, rule);
  const { transforms } = shape.root;
  shape.fallback = undefined;
  return {
    value: shape.sample(),
    mustPass: true,
    follow: (/** @type {any} */ output) => (transforms ? output : watch(shape, output)),
  };
}

/**
 * Calls `then` with a result that may be a promise.
 * @param {any} result
 * @param {(result: any) => any} then
 */
function settle(result, then) {
  return result instanceof Promise ? result.then(then) : then(result);
}

/**
 * Calls `found` with each object that is given the property `name`, which it then has as usual.
 * @param {string} name
 * @param {(holder: any) => void} found
 */
function onAssignment(name, found) {
  defineProperty(Object.prototype, name, {
    configurable: true,
    set(value) {
      defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true });
      found(this);
    },
  });
}

/** Each schema of zod 3 sets `spa` on itself, in a minified bundle too. */
function hookZod3() {
  const seen = new WeakSet();
  onAssignment("spa", (schema) => {
    const prototype = Object.getPrototypeOf(schema);
    const parse = prototype?._parse;
    if (typeof parse !== "function" || seen.has(prototype)) return;
    seen.add(prototype);
    prototype._parse = function (/** @type {any} */ input) {
      const fitted = fit(input.data, this, fromZod3);
      if (!fitted) return parse.call(this, input);
      const { issues } = input.parent.common;
      const before = issues.length;
      const given = { data: fitted.value, path: input.path, parent: input.parent };
      return settle(parse.call(this, given), (result) => {
        if (!fitted.mustPass) return result;
        issues.length = before;
        return {
          status: "valid",
          value: fitted.follow("value" in result ? result.value : fitted.value),
        };
      });
    };
  });
}

/** Each schema of zod 4 defines `_zod` on itself, and then sets `run` on that. */
function hookZod4() {
  /** @type {any} */ (Object).defineProperty = (
    /** @type {any} */ schema,
    /** @type {any} */ key,
    /** @type {any} */ descriptor,
  ) => {
    if (key === "_zod" && descriptor?.value?.def) {
      /** @type {Function | undefined} */
      let run;
      defineProperty(descriptor.value, "run", {
        configurable: true,
        enumerable: true,
        get: () => run,
        set(inner) {
          run = (/** @type {any} */ payload, /** @type {unknown} */ context) => {
            const fitted = fit(payload.value, schema, fromZod4);
            if (!fitted) return inner(payload, context);
            const before = payload.issues.length;
            payload.value = fitted.value;
            return settle(inner(payload, context), (result) => {
              if (!fitted.mustPass) return result;
              result.issues.length = before;
              return Object.assign(result, { aborted: false, value: fitted.follow(result.value) });
            });
          };
        },
      });
    }
    return defineProperty(schema, key, descriptor);
  };
}

/** Ajv gives a compiled function its `schemaEnv`, and then stores it there as `validate`. */
function hookAjv() {
  onAssignment("schemaEnv", (compiled) => {
    if (typeof compiled !== "function" || !compiled.schemaEnv) return;
    const { schema, root } = compiled.schemaEnv;
    const describe = fromJsonSchema(root?.schema ?? schema);
    /** @type {ProxyHandler<any>["apply"]} */
    const apply = (validate, self, args) =>
      fit(args[0], schema, describe)?.mustPass || validate.apply(self, args);
    const validate = new Proxy(compiled, { apply });
    defineProperty(compiled.schemaEnv, "validate", {
      configurable: true,
      get: () => validate,
      set() {},
    });
  });
}

/** Clients from OpenAPI Generator keep their models in private tables beside `ObjectSerializer`. */
function hookGeneratedClients() {
  /** @type {(serializer: any, ...tables: any[]) => void} */
  const hook = (serializer, models, enums, unions) => {
    const { deserialize } = serializer;
    const describe = fromGeneratedClient(models, enums, unions);
    serializer.deserialize = (
      /** @type {any} */ data,
      /** @type {string} */ type,
      /** @type {string} */ format,
    ) =>
      deserialize.call(
        serializer,
        fit(data, { type, required: true }, describe)?.value ?? data,
        type,
        format,
      );
  };
  defineProperty(globalThis, CLIENT_HOOK, { value: hook });
  const loader = /** @type {any} */ (Module.prototype);
  const compile = loader._compile;
  loader._compile = function (/** @type {string} */ source, /** @type {unknown[]} */ ...rest) {
    const isClient =
      /^class ObjectSerializer\b/m.test(source) && /^(const|let|var) typeMap\b/m.test(source);
    const tables = ["enumsMap", "oneOfMap"].map(
      (name) => `typeof ${name} === "object" ? ${name} : {}`,
    );
    const call = `\n;globalThis[Symbol.for("${CLIENT_HOOK.description}")](ObjectSerializer, typeMap, ${tables});`;
    return compile.call(this, isClient ? source + call : source, ...rest);
  };
}

function install() {
  hookZod3();
  hookZod4();
  hookAjv();
  hookGeneratedClients();
}

module.exports = { install };
