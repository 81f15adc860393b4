// Decides how the report looks: one line for each finding.

const FIELDS = ["severity", "confidence", "check", "tool", "message"];

/** @type {typeof import("mcp-assay:plugin/render@0.1.0")} */
export const render = {
  run(_format, report) {
    /** @type {Record<string, string | null>[]} */
    const findings = JSON.parse(report).findings;
    const lines = findings.map((finding) => FIELDS.map((key) => finding[key] ?? "-").join(" | "));
    return new TextEncoder().encode(lines.map((line) => `${printable(line)}\n`).join(""));
  },
};

/**
 * Part of a line is the server's text, which must not control the terminal.
 * @param {string} line
 */
function printable(line) {
  return line.replace(/[^ -~\xa0-\uffff]/g, " ");
}
