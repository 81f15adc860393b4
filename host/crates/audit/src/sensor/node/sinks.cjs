// Text that goes to the usual modules, and variables that are read and not set.
"use strict";

const Module = require("node:module");
const { note, spy } = require("./signals.cjs");

/**
 * For each package, its sink and the paths of the functions whose first argument goes there.
 * @type {Record<string, [string, ...string[]]>}
 */
const PACKAGES = {
  "better-sqlite3": ["sql", "prototype.prepare", "prototype.exec"],
  sqlite3: [
    "sql",
    ...["all", "get", "run", "each", "exec"].map((it) => `Database.prototype.${it}`),
  ],
  pg: ["sql", "Client.prototype.query"],
  mysql2: ["sql", "Connection.prototype.query", "Connection.prototype.execute"],
  mssql: ["sql", "Request.prototype.query"],
  duckdb: ["sql", ...["all", "run", "exec"].map((it) => `Connection.prototype.${it}`)],
  libxmljs: ["xml", "parseXml", "parseXmlString"],
  libxmljs2: ["xml", "parseXml", "parseXmlString"],
  xml2js: ["xml", "parseString", "parseStringPromise"],
  "fast-xml-parser": ["xml", "XMLParser.prototype.parse"],
  "@xmldom/xmldom": ["xml", "DOMParser.prototype.parseFromString"],
  "js-yaml": ["deserializer", "load", "loadAll"],
  "node-serialize": ["deserializer", "unserialize"],
  ejs: ["template", "render", "compile"],
  pug: ["template", "render", "compile"],
  handlebars: ["template", "compile"],
  mustache: ["template", "render"],
  nunjucks: ["template", "Environment.prototype.renderString"],
  lodash: ["template", "template"],
};
/** Those that runtimes and libraries look for in any program. */
const ROUTINE_VARIABLES = /^(NODE_|UNDICI_|OTEL_|DEBUG|FORCE_COLOR|NO_COLOR|LC_|TZ$)|_PROXY$/;

const hooked = new WeakSet();

/**
 * @param {any} exports
 * @param {[string, ...string[]]} entry
 */
function hook(exports, [sink, ...paths]) {
  if (Object(exports) !== exports || hooked.has(exports)) return;
  hooked.add(exports);
  for (const path of paths) {
    const names = path.split(".");
    const holder = names.slice(0, -1).reduce((at, name) => at?.[name], exports);
    spy(holder, names[names.length - 1], ([text]) => note(sink, text?.text ?? text?.sql ?? text));
  }
}

/** Both `require` and `import` load a CommonJS package through `Module.prototype.load`. */
function hookPackages() {
  spy(Module.prototype, "load", ([file], _, module) => {
    const name = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//.exec(file)?.[1] ?? "";
    if (Object.hasOwn(PACKAGES, name)) hook(module.exports, PACKAGES[name]);
  });
}

/** Starts what would only slow the server's start. */
function arm() {
  if (/** @type {any} */ (process).moduleLoadList.includes("NativeModule sqlite")) {
    hook(Module.createRequire(__filename)("node:sqlite"), [
      "sql",
      "DatabaseSync.prototype.prepare",
      "DatabaseSync.prototype.exec",
    ]);
  }
}

function install() {
  hookPackages();
  globalThis.RegExp = new Proxy(RegExp, {
    apply: (original, _, args) => (
      note("pattern", args[0]),
      Reflect.apply(original, undefined, args)
    ),
    construct(original, args, target) {
      note("pattern", args[0]);
      return Reflect.construct(original, args, target === globalThis.RegExp ? original : target);
    },
  });
  process.env = new Proxy(process.env, {
    get(variables, name) {
      const value = Reflect.get(variables, name);
      const isOwn =
        typeof name === "string" && /^[A-Z][A-Z\d_]+$/.test(name) && !ROUTINE_VARIABLES.test(name);
      if (value === undefined && isOwn) note("variable", name);
      return value;
    },
    set: (variables, name, value) => Reflect.set(variables, name, value),
  });
}

module.exports = { arm, install };
