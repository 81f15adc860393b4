// The sensor for Node, loaded with `--require`. Whoever connects to its port gets one reading.
"use strict";

const { createServer } = require("node:net");
const { isMainThread } = require("node:worker_threads");

/** Each process of the server takes the first of these ports that is free. */
const [FIRST_PORT, PORTS] = `${process.env.MCP_ASSAY_SENSOR_PORTS}`.split("+").map(Number);

function start() {
  const answers = require("./answers.cjs");
  const coverage = require("./coverage.cjs");
  const inspector = require("./debugger.cjs");
  const signals = require("./signals.cjs");
  const sinks = require("./sinks.cjs");
  coverage.install();
  answers.install();
  sinks.install();
  require("./placeholders.cjs").installListTest();
  require("./validators.cjs").install();
  require("node:module").syncBuiltinESMExports();

  let isArmed = false;
  const read = () => {
    // The first reading is asked for once the server has started.
    if (!isArmed) {
      isArmed = true;
      // The programs that its tools run need no sensor.
      delete process.env.MCP_ASSAY_SENSOR_PORTS;
      coverage.arm();
      inspector.arm(coverage.isOwn);
      sinks.arm();
    }
    inspector.flush();
    const reading = { answers: answers.take(), signals: signals.take(), code: coverage.take() };
    // Half a surrogate pair is no text to the auditor.
    return JSON.stringify(reading).replace(/\\ud[89a-f][\da-f]{2}/g, "\\ufffd");
  };

  let port = FIRST_PORT;
  const server = createServer((socket) => socket.on("error", () => {}).end(read()));
  const listen = () => server.listen({ port, host: "127.0.0.1", exclusive: true }).unref();
  server.on("error", () => ++port < FIRST_PORT + PORTS && listen());
  listen();
}

if (isMainThread && PORTS) {
  try {
    start();
  } catch {
    // A runtime without an inspector runs without the sensor, which the auditor then reports.
  }
}
