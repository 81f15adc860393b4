#!/usr/bin/env bash
# Runs the audit that the action's inputs describe, and exits as it does.
set -euo pipefail

reports=$(mktemp -d "$RUNNER_TEMP/mcp-assay-reports.XXXXXX")
arguments=(
  run --ci --no-config --severity-threshold "$INPUT_THRESHOLD"
  --output "$reports/report.json" --markdown "$reports/report.md"
  --sarif "$reports/report.sarif" --html "$reports/report.html"
)

# Splits at spaces and honours quotes, but unlike a shell it expands and runs nothing.
add_words() {
  [ -n "${1//[[:space:]]/}" ] || return 0
  xargs printf '%s\0' <<<"$1" >"$reports/words"
  while IFS= read -r -d '' word; do arguments+=("$word"); done <"$reports/words"
  rm "$reports/words"
}

[ -z "$INPUT_BASELINE" ] || arguments+=(--baseline "$INPUT_BASELINE")
[ -z "$INPUT_IGNORE_FILE" ] || arguments+=(--ignore-file "$INPUT_IGNORE_FILE")
add_words "$INPUT_ARGS"
add_words "${INPUT_COMMAND:+-- $INPUT_COMMAND}"

code=0
"$INPUT_BINARY" "${arguments[@]}" || code=$?

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [ -e "$reports/report.sarif" ]; then
  echo "reports=$reports" >>"$GITHUB_OUTPUT"
  if grep -q '^ *"executionSuccessful": true' "$reports/report.sarif"; then
    echo "successful=true" >>"$GITHUB_OUTPUT"
  else
    echo "successful=false" >>"$GITHUB_OUTPUT"
    echo "::warning title=mcp-assay::The audit is incomplete; the job's summary says why."
  fi
  # GitHub drops a summary of more than 1 MiB.
  head -c 1000000 "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$code"
