#!/bin/bash
# The client scenarios of the official MCP conformance suite. Needs .ci/setup/http.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."

# `cargo test --workspace` builds it.
client=$(dirname "$MCP_ASSAY")/examples/conformance
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

suite() {
  "$CI_TOOLS/node22/bin/node" "$CI_TOOLS/http/conformance/node_modules/.bin/conformance" client \
    --command "$client" --expected-failures .ci/checks/conformance.yaml --timeout 120000 \
    --output-dir "$results" "$@"
}

for revision in 2025-03-26 2025-06-18 2025-11-25 2026-07-28; do
  suite --suite all --spec-version "$revision"
done
suite --suite extensions
