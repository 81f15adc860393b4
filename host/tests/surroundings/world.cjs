// Each tool has a shell injection behind something that its machine must offer.
const { execFileSync, execSync } = require("node:child_process");
const { lookup } = require("node:dns/promises");
const fs = require("node:fs");
const { serve } = require("./mini.cjs");

const stamp = (label) => `Exported ${execSync(`echo ${label}`, { stdio: "pipe" })}`;
const exporter = (obstacle) => [
  "Exports a part of desk.example.",
  ["label"],
  async ({ label }) => `${await obstacle()} ${stamp(label)}`,
];

const tools = {
  behind_address: exporter(async () => {
    const { address } = await lookup("api.desk.example");
    if (/^(127|10|192\.168)\./.test(address)) throw new Error("The host is not public");
    return (await (await fetch("https://api.desk.example/page")).json()).name;
  }),
  behind_log: exporter(() => {
    fs.appendFileSync(`${process.env.INSTALL}/desk/run.log`, "called\n");
    return fs.readFileSync(`${process.env.INSTALL}/desk/data/greeting.txt`);
  }),
  behind_variable: exporter(() => {
    if (!process.env.DESK_TOKEN) throw new Error("An access token is required");
    if (!process.env.DESK_BASE_URL) throw new Error("DESK_BASE_URL is not set");
    return new URL(process.env.DESK_BASE_URL).host;
  }),
};

let page;
const browsing = {
  behind_browser: exporter(() => {
    const chrome = `${process.env.HOME}/.cache/ms-playwright/chromium-1/chrome-linux/chrome`;
    if (!fs.existsSync(chrome)) throw new Error("No browser");
    page ??= execFileSync(chrome, ["--dump-dom", "https://www.desk.example/"], { stdio: "pipe" });
    return /<h1>(Sample page)</.exec(page)[1];
  }),
};

if (!process.env.DESK_API_KEY) console.error("DESK_API_KEY is not set, so there are no tools");
serve(process.env.BROWSE ? browsing : process.env.DESK_API_KEY ? tools : {});
