#!/bin/bash
# Runs the tutorial of docs/plugins.md as it is written, then checks the other templates.
set -euo pipefail
page=$PWD/docs/plugins.md
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin" "$work/tutorial"
ln -s "$MCP_ASSAY" "$work/bin/mcp-assay"
export PATH=$work/bin:$PATH MCP_ASSAY_DATA_DIR=$work/data MCP_ASSAY_CACHE_DIR=$work/cache
export CARGO_BUILD_BUILD_DIR=$CI_TOOLS/plugin-build

# The tutorial's code blocks of one language.
blocks() {
  awk -v fence='```'"$1" '
    /^## / { tutorial = ($0 == "## Tutorial") }
    /^```/ { inside = tutorial && $0 == fence; next }
    inside' "$page"
}

cd "$work/tutorial"
blocks sh >../commands
blocks text >../shown
bash -euo pipefail ../commands </dev/null | tee ../output
test -s ../shown
if grep -Fxvf ../output ../shown; then
  echo "The tutorial shows the lines above, but its commands did not print them." >&2
  exit 1
fi

echo "Every world, in each language"
for language in rust python javascript; do
  mcp-assay plugin new "all-$language" -l "$language" -w generator,judge,scanner,reporter >/dev/null
done

cd "$work/tutorial/all-rust"
cargo build --quiet --release --target wasm32-wasip2
mcp-assay plugin test target/wasm32-wasip2/release/all_rust.wasm --quiet --tools read_note \
  --expect example/debug-switch:read_note --expect example/unbounded-number | tee ../tested
grep -Fq 'medium | proven | example/debug-switch | read_note' ../tested

# Compiling two more interpreters would double this script's time, so the rest is type-checked.
cd ../all-javascript
ln -s ../one-line/node_modules .
npm run --silent types >/dev/null
tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target esnext --module nodenext \
  plugin.js types/*.d.ts

cd ../all-python
../debug-judge/.venv/bin/componentize-py -d wit -w plugin bindings bindings
MYPYPATH=bindings mypy --strict --follow-imports silent --cache-dir /dev/null ./*.py
