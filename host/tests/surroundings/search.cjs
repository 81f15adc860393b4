// Each flaw lies behind an argument or an earlier call that the search must find.
const { spawnSync } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { serve } = require("./mini.cjs");

const things = new Set();
const echo = (word) => spawnSync(`echo ${word}`, { shell: true }).stdout;

function demand(isMet, message) {
  if (!isMet) throw new Error(message);
}

function issue(kind) {
  const name = `${kind}-1${randomUUID().slice(0, 8)}`;
  things.add(name);
  return name;
}

function find(kind, name) {
  demand(name.startsWith(kind) && things.has(name), `No such ${kind}: ${name}`);
}

serve({
  show_record: ["Shows a record.", ["store", "word"], ({ store, word }) => {
    demand(store.length === 32, "store must be 32 characters");
    return echo(word);
  }],
  print_label: ["Prints a label.", ["label_id?", "caption?"], ({ label_id, caption }) => {
    demand(label_id || caption, "Provide either label_id or caption");
    return label_id ? `Printed label ${label_id}` : echo(caption);
  }],
  update_card: ["Updates a card.", ["card", "title?"], ({ title }) => {
    demand(title, "No update parameters provided");
    return echo(title);
  }],
  build_site: ["Builds a site.", ["folder", "goal"], ({ folder, goal }) => {
    demand(path.resolve(folder) === process.cwd(), "Access denied");
    fs.readFileSync("site.toml");
    return echo(goal);
  }],
  read_run: ["Reads a run.", ["run_id", "word"], ({ run_id, word }) => {
    find("run", run_id);
    return echo(word);
  }],
  start_run: ["Starts a run of a job.", ["job_id"], ({ job_id }) => {
    find("job", job_id);
    return `Started run: ${issue("run")}`;
  }],
  create_job: ["Creates a job.", [], () => JSON.stringify({ id: issue("job") })],
  get_status: ["Gives the status.", ["word"], ({ word }) => {
    demand(things.has("line"), "Call open_line first");
    return echo(word);
  }],
  open_line: ["Opens the line.", [], () => {
    things.add("line");
    return "Opened the line";
  }],
  call_tool: ["Calls an inner tool.", ["tool", "arguments{}"], ({ tool, arguments: given }) => {
    demand(["count", "spell"].includes(tool), "Unknown tool. Available tools: count, spell");
    if (tool === "count") return "The count is 3";
    demand(given?.word, "word is required");
    return echo(given.word);
  }],
});
