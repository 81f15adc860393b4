// Each tool has a shell injection behind an answer that its backend must give.
const { execFileSync } = require("node:child_process");
const { serve } = require("./mini.cjs");

const ask = (path, method) => fetch(`https://api.desk.example/${encodeURI(path)}`, { method });
const get = async (path) => (await ask(path)).json();
const stamp = (label) => `Exported ${execFileSync("sh", ["-c", `echo ${label}`], { stdio: "pipe" })}`;

serve({
  behind_list: ["Exports the queues.", ["label"], async ({ label }) => {
    const names = (await get("queues")).map((queue) => queue.name);
    return stamp(label) + names.join(", ");
  }],
  behind_text_id: ["Exports the account.", ["label"], async ({ label }) =>
    (await get("account")).id.toUpperCase() + stamp(label)],
  behind_state: ["Exports a ticket.", ["number", "label"], async ({ number, label }) => {
    const { ticket } = await get(`tickets/${number}`);
    if (ticket.state !== "closed") throw new Error("This ticket cannot be exported yet");
    return stamp(label);
  }],
  behind_argument: ["Exports a board.", ["board", "label"], async ({ board, label }) => {
    const { boards } = await get("boards");
    if (!boards.some((each) => each.name === board)) throw new Error("There is no such board");
    return stamp(label);
  }],
  behind_xml: ["Exports the feed.", ["label"], async ({ label }) => {
    if (!(await (await ask("feed")).text()).startsWith("<?xml")) throw new Error("Unreadable feed");
    return stamp(label);
  }],
  behind_status: ["Starts an export.", ["label"], async ({ label }) => {
    const { status } = await ask("exports", "POST");
    if (status !== 201) throw new Error(`The backend answered with the status ${status}`);
    return stamp(label);
  }],
});
