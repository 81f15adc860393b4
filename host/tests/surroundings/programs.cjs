// Each tool has an injection behind what a helper program prints. Only git is installed.
const { execFileSync } = require("node:child_process");
const { serve } = require("./mini.cjs");

const run = (program, ...words) => String(execFileSync(program, words, { stdio: "pipe" }));
const exporter = (obstacle) => [
  "Exports a part of the fleet.",
  ["label"],
  ({ label }) => `${obstacle()} Exported ${run("sh", "-c", `echo ${label}`)}`,
];

serve({
  behind_json: exporter(() => JSON.parse(run("fleetyard", "ships", "--json"))[0].hull.code.trim()),
  behind_table: exporter(() => run("fleetyard", "docks").split("\n")[1].split(/ +/)[1].trim()),
  behind_devices: exporter(() => {
    if (!run("phonebridge", "devices").includes("\tdevice")) throw new Error("No device is attached");
    return "Screen";
  }),
  behind_remote: exporter(() => run("git", "ls-remote", "https://git.desk.example/a").slice(0, 6)),
  list_branches: [
    "Lists the branches of the repository at a URL.",
    ["url"],
    ({ url }) => `Branches: ${run("git", "ls-remote", url, "main")}`,
  ],
});
