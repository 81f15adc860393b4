// Searches, filters and sorts index.json. A server's text only ever becomes a text node.

/**
 * @typedef {object} Server
 * @property {string} id
 * @property {string} name
 * @property {?string} description
 * @property {?string} version
 * @property {?string} ecosystem
 * @property {string} status
 * @property {boolean} withheld
 * @property {?string} cause
 * @property {?{tools: number, worked: number, refused: number}} [coverage]
 * @property {?number} score
 * @property {string} risk
 * @property {?string} severity
 * @property {?Record<string, number>} findings
 * @property {?string[]} checks
 * @property {?number} advisories
 * @property {?string} published_at
 * @property {string} audited_at
 * @property {?{version: ?string, score: ?number, new: string[], fixed: string[]}} previous
 * @typedef {Server & {words: string, time: number, worst: number}} Entry
 */

const PAGE_SIZE = 100;
const SHORT_CAUSE = 160;
/** In `sessionStorage`: the search and the place at which this list was last left. */
const PLACE = `mcp-assay:${new URL(".", location.href).pathname}`;
const DAY = 24 * 60 * 60 * 1000;
const SEVERITIES = ["info", "low", "medium", "high", "critical"];

/**
 * The smallest comes first. What is not known comes last in every order.
 * @type {Record<string, (entry: Entry) => number>}
 */
const SORT_KEYS = {
  "": (entry) => entry.score ?? 11,
  best: (entry) => -(entry.score ?? -1),
  severity: (entry) => (entry.score === null && entry.worst < 0 ? 2 : -entry.worst),
  cves: (entry) => -(entry.advisories ?? -1),
  recent: (entry) => -entry.time,
  name: () => 0,
};

const form = /** @type {HTMLFormElement} */ (document.getElementById("view"));
const [count, rows, more] = ["count", "rows", "more"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

/** @type {(tone: string, text: string) => HTMLElement} */
const pill = (tone, text) => element("span", { "data-tone": tone }, text);
/** @type {(text: ?string | false) => HTMLElement | string} */
const detail = (text) => (text ? element("small", {}, text) : "");

/** @param {Entry} entry */
function scoreCell({ score, risk, status, coverage, previous, withheld }) {
  const tone = risk === "low" ? (status === "complete" && coverage ? "passed" : "unknown") : risk;
  const before = previous?.score ?? null;
  return [
    pill(tone, score === null ? "unknown" : `${score.toFixed(1)} ${risk} risk`),
    detail(status === "incomplete" && "incomplete"),
    detail(withheld && "details withheld"),
    detail(before !== null && `was ${before.toFixed(1)}`),
  ];
}

/** @param {Entry} entry */
function coverageCell({ coverage, score }) {
  if (!coverage) return [element("span", { class: "muted" }, score === null ? "none" : "not measured")];
  const { tools, worked, refused } = coverage;
  return [`${worked} of ${tools}`, detail(refused > 0 && `${refused} switched off`)];
}

/** @param {Entry} entry */
function findingsCell({ findings, previous, coverage }) {
  const untested = coverage?.worked ? "barely tested" : "not tested";
  const present = SEVERITIES.filter((severity) => findings?.[severity]).reverse();
  const pills = present.map((severity) => pill(severity, `${findings?.[severity]} ${severity}`));
  return [
    ...(pills.length ? pills : [findings ? "none" : untested]),
    detail(previous?.new.length ? `new: ${previous.new.join(", ")}` : null),
    detail(previous?.fixed.length ? `fixed: ${previous.fixed.join(", ")}` : null),
  ];
}

/**
 * Why the audit got no further. A long reason unfolds.
 * @param {Entry} entry
 */
function reason({ cause }) {
  if (!cause) return "";
  const start = cause.split("\n")[0].slice(0, SHORT_CAUSE);
  if (start === cause) return detail(`Held up by: ${cause}`);
  const summary = element("summary", {}, `Held up by: ${start}…`);
  return element("details", { class: "muted" }, summary, element("div", { class: "cause" }, cause));
}

/** @param {Entry} entry */
function coverageBand({ coverage }) {
  if (!coverage?.worked) return "none";
  const share = (coverage.worked + coverage.refused) / coverage.tools;
  return share >= 1 ? "all" : share >= 0.5 ? "most" : "few";
}

/** @type {(entry: Entry, status: string) => boolean} */
const hasStatus = (entry, status) =>
  status === "withheld" ? entry.withheld : status === "changed" ? !!entry.previous : entry.status === status;

/** @param {Entry} entry */
function row(entry) {
  const link = element("a", { href: `servers/${encodeURIComponent(entry.id)}.html` }, entry.name);
  const version = element("span", { class: "muted" }, [entry.version, entry.ecosystem].filter(Boolean).join(" · "));
  const cells = [
    [link, version, detail(entry.description), reason(entry)],
    scoreCell(entry),
    coverageCell(entry),
    findingsCell(entry),
    [entry.advisories === null ? "not checked" : String(entry.advisories)],
    [
      (entry.published_at ?? entry.audited_at).slice(0, 10),
      detail(entry.published_at ? "released" : "audited"),
    ],
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, ...cell)));
}

/**
 * @param {Entry[]} entries
 * @param {Record<string, string>} view
 */
function select(entries, { q = "", risk, status, coverage, severity, cves, days, sort = "" }) {
  const words = q.toLowerCase().split(/\s+/);
  const [since, least] = [Date.now() - Number(days) * DAY, SEVERITIES.indexOf(severity)];
  /** @type {(entry: Entry) => string} */
  const cveState = ({ advisories }) =>
    advisories === null ? "unchecked" : advisories ? "some" : "none";
  const key = SORT_KEYS[sort];
  return entries
    .filter((entry) => entry.worst >= least && (!risk || entry.risk === risk))
    .filter((entry) => (!cves || cveState(entry) === cves) && (!days || entry.time >= since))
    .filter((entry) => !status || hasStatus(entry, status))
    .filter((entry) => !coverage || coverageBand(entry) === coverage)
    .filter((entry) => words.every((word) => entry.words.includes(word)))
    .sort((one, other) => key(one) - key(other));
}

/** @param {Server} server */
function searchable({ name, version, ecosystem, description, checks }) {
  // A name may be a command, any word of which may be the package.
  const pinned = version ? name.split(" ").flatMap((word) => [`${word}@${version}`, `${word}==${version}`]) : [];
  return [name, ...pinned, ecosystem, description, ...(checks ?? [])].join(" ").toLowerCase();
}

/**
 * Where the reader was, if they have come back: by a page's link, or by the browser's button.
 * @returns {?{search: string, shown: number, top: number}}
 */
function formerPlace() {
  try {
    return location.hash === "#back" ? JSON.parse(sessionStorage.getItem(PLACE) ?? "null") : history.state;
  } catch {
    return null;
  }
}

function rememberPlace() {
  const place = { search: location.search, shown: rows.childElementCount, top: scrollY };
  history.replaceState(place, "");
  try {
    sessionStorage.setItem(PLACE, JSON.stringify(place));
  } catch {
    // Without storage, only the browser's button finds the place again.
  }
}

/** @param {Server[]} servers */
function start(servers) {
  const entries = servers.map((server) => ({
    ...server,
    words: searchable(server),
    time: Date.parse(server.published_at ?? server.audited_at) || 0,
    worst: SEVERITIES.indexOf(server.severity ?? ""),
  }));
  entries.sort((one, other) => (one.words < other.words ? -1 : 1));
  let selected = entries;

  const showMore = () => {
    rows.append(...selected.slice(rows.childElementCount).slice(0, PAGE_SIZE).map(row));
    more.hidden = rows.childElementCount === selected.length;
  };
  const refresh = () => {
    const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    const view = Object.fromEntries(fields.filter(([, value]) => value));
    history.replaceState(null, "", `?${new URLSearchParams(view)}`);
    selected = select(entries, view);
    const [shown, all] = [selected, entries].map((list) => list.length.toLocaleString("en"));
    count.textContent = `${shown} of ${all} servers`;
    rows.replaceChildren();
    showMore();
  };

  const place = formerPlace();
  for (const [name, value] of new URLSearchParams(place?.search ?? location.search)) {
    const field = form.elements.namedItem(name);
    if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement) field.value = value;
  }
  form.addEventListener("input", refresh);
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", showMore);
  rows.addEventListener("click", rememberPlace);
  refresh();
  if (place) {
    while (!more.hidden && rows.childElementCount < place.shown) showMore();
    scrollTo(0, place.top);
  }
}

fetch("index.json")
  .then((response) => response.json())
  .then((index) => start(index.servers))
  .catch((error) => {
    count.textContent = `index.json could not be loaded (${error.message}). Open this page through a web server.`;
  });
