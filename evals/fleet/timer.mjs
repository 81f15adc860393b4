// Loads the index in a frame, uses its controls, and posts how long each took to be painted.

const ACTIONS = [
  ["sort", "best"],
  ["sort", "severity"],
  ["sort", "cves"],
  ["sort", "recent"],
  ["risk", "high"],
  ["q", "git"],
  ["q", "git notes-12"],
];

const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
const frame = Object.assign(document.createElement("iframe"), { width: "1200", height: "900" });
/** @type {[string, number, string][]} */
const timings = [];

/** @type {(name: string, action: () => Promise<void> | void) => Promise<void>} */
async function time(name, action) {
  const began = performance.now();
  await action();
  await painted();
  const status = frame.contentDocument?.getElementById("count")?.textContent ?? "";
  timings.push([name, performance.now() - began, status]);
}

await time("load", async () => {
  frame.src = "index.html";
  document.body.append(frame);
  while (!frame.contentDocument?.querySelector("#rows tr")) await painted();
});
for (const [name, value] of ACTIONS) {
  await time(`${name}=${value}`, () => {
    const field = /** @type {HTMLInputElement} */ (
      frame.contentDocument?.querySelector(`[name=${name}]`)
    );
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
await fetch("timings", { method: "POST", body: JSON.stringify(timings) });
