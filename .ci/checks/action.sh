#!/usr/bin/env bash
# Lints the workflows, and runs the action's audit step as a runner would.
set -euo pipefail
cd "$(dirname "$0")/../.."

"$ASSAY_REPORT_TOOLS/conda/bin/actionlint" .github/workflows/*.yml

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp sandbox/wasi/demo.wasm "$scratch/my server.wasm"

export RUNNER_TEMP=$scratch GITHUB_OUTPUT=$scratch/output GITHUB_STEP_SUMMARY=$scratch/summary
export INPUT_BINARY=$MCP_ASSAY INPUT_THRESHOLD=medium INPUT_COMMAND='' INPUT_IGNORE_FILE=''
export INPUT_ARGS="--seed 1 '$scratch/my server.wasm'"

code=0
INPUT_BASELINE='' .github/action/audit.sh >"$scratch/log" || code=$?
test "$code" = 1
grep -qx exit-code=1 "$GITHUB_OUTPUT"
grep -q '^## Findings' "$GITHUB_STEP_SUMMARY"

INPUT_BASELINE=$(sed -n 's/^reports=//p' "$GITHUB_OUTPUT")/report.json \
  .github/action/audit.sh >"$scratch/log"
grep -qx exit-code=0 "$GITHUB_OUTPUT"
grep -qx successful=true "$GITHUB_OUTPUT"

# An audit that tested nothing fails the job, and its log is not that of a successful run.
: >"$GITHUB_OUTPUT"
code=0
INPUT_BASELINE='' INPUT_THRESHOLD=critical INPUT_ARGS="--dry-run $INPUT_ARGS" \
  .github/action/audit.sh >"$scratch/log" || code=$?
test "$code" = 3
grep -qx successful=false "$GITHUB_OUTPUT"
grep -q '^::warning' "$scratch/log"
