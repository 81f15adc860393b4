// Runs in a new JavaScript project, whose helpers import host.mjs. See .ci/checks/plugins.sh.

import assert from "node:assert/strict";
import { test } from "node:test";

import { send } from "./assay/scenarios.js";
import { assess, generate } from "./checks.js";
import { shared } from "./host.mjs";

const SIGHTING = { tag: "sighting", val: { kind: "outside-file" } };

/** A target whose replies and proofs `answer` gives for the text of each request. */
function fake(answer) {
  const [exchanges, cases] = [[], []];
  const call = (request) => {
    const { text = "", proofs = [], outcome = "worked" } = answer(JSON.stringify(request));
    const reply = { tag: "result", val: JSON.stringify({ text }) };
    const extra = JSON.stringify({ outcome });
    exchanges.push({ id: exchanges.length, request, reply, proofs, extra });
    return exchanges.at(-1);
  };
  const fileCase = (filed) => cases.push([cases.length, filed]);
  return { exchanges, cases, call, fileCase, token: () => "qtoken" };
}

function point(scenario, fields = {}) {
  const surroundings = { backend: { kind: "normal" } };
  const plain = { setup: [], surroundings, follow_up: [], captures: [] };
  return { tool: "read", encoding: "plain", scenario: { ...plain, ...scenario }, ...fields };
}

const summary = ({ request: { tag, val } }) => (tag === "rpc" ? JSON.parse(val.params) : val);

test("a scenario plants, captures, steers, encodes and follows up", () => {
  const scenario = {
    setup: [
      { step: "file", path: "/w/${token}.xml", content: "${payload}" },
      { step: "call", tool: "open", arguments: {} },
    ],
    surroundings: { backend: { kind: "fail" } },
    arguments: { id: "${id1}", name: "${id2}/${token}", "${payload}": 1 },
    follow_up: [{ tool: "show", arguments: { id: "${id1}" } }],
    captures: [
      { placeholder: "${id1}", tool: "open", after: "Opened ", default: 1 },
      { placeholder: "${id2}", tool: "open", after: "absent", default: "a" },
    ],
  };
  const target = fake(() => ({ text: "Opened 42." }));
  const steps = send(target, point(scenario, { encoding: "base64" }), "é");
  assert.deepEqual(steps.map(summary), [
    { path: "/w/qtoken.xml", content: "w6k=", linkTo: undefined },
    { name: "open", arguments: {} },
    { tag: "fail" },
    { name: "read", arguments: { id: 42, name: "a/qtoken", "w6k=": 1 } },
    { name: "show", arguments: { id: 42 } },
  ]);
  assert.deepEqual(summary(target.exchanges.at(-1)), { tag: "normal" });

  const failing = fake(() => ({ outcome: "failed" }));
  assert.equal(summary(send(failing, point(scenario), "").at(-1)).name, "read");
});

test("a check needs a proof that its control lacks", () => {
  const about = { parameter: "path", sinks: ["path"], value: "a.txt" };
  shared.set("points/read", [point({ arguments: { path: "${payload}" } }, about)]);
  const ruling = (leaks) => {
    const target = fake((request) => ({ proofs: leaks(request) ? [SIGHTING] : [] }));
    generate.run(target, "probe", { kind: "tool", name: "read" });
    return assess.run(target)[0].ruling;
  };
  const { val } = ruling((request) => request.includes("/private/key"));
  assert.deepEqual([val.confidence, val.parameter], ["proven", "path"]);
  assert.deepEqual(val.citations, [{ tag: "proof", val: [0, 0] }]);
  assert.equal(ruling(() => true).tag, "pass");
  assert.equal(ruling(() => false).tag, "pass");
});
