#!/bin/bash
# Runs the tutorial of docs/plugins.md as it is written, then builds on it: the xxe check
# outside the repository, and the other templates.
set -euo pipefail
repository=$PWD
page=$repository/docs/plugins.md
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

echo "xxe, built in and outside the repository"
cd "$work/tutorial/file-checks"
cp "$repository/guest-plugins/builtin/probes/src/xxe.rs" src/
echo 'mcp_assay_kit::export_checks!(publisher: "rust", checks: [xxe]);' >src/lib.rs
cargo build --quiet --release --target wasm32-wasip2
test "$(wc -l <../py-checks/xxe.py)" -lt 40
mkdir ../empty
mcp-assay run --quiet --output ../xxe.json --workdir ../empty --plugin ../py-checks/py-checks.wasm \
  --plugin target/wasm32-wasip2/release/file_checks.wasm \
  -- python3 "$repository/evals/honeypots/flawed-servers/documents.py" >/dev/null
found() {
  jq -r --arg check "$1" '.findings[] | select(.check == $check)
    | [.confidence, .severity, .tool, .parameter] | @tsv' ../xxe.json | sort
}
found xxe | tee ../built-in
test "$(grep -c ^proven ../built-in)" -ge 6
diff ../built-in <(found rust/xxe)
diff ../built-in <(found acme/xxe)

cd "$work/tutorial"
echo "Every world, in each language"
for language in rust python javascript; do
  mcp-assay plugin new "all-$language" -l "$language" -w generator,judge,scanner,reporter >/dev/null
done

cd "$work/tutorial/all-rust"
cargo build --quiet --release --target wasm32-wasip2
mcp-assay plugin test target/wasm32-wasip2/release/all_rust.wasm --quiet --tools read_note \
  --expect example/debug-switch:read_note --expect example/unbounded-number | tee ../tested
grep -Fq 'medium | proven | example/debug-switch | read_note' ../tested

# Compiling two more interpreters would double this script's time, so the rest is type-checked,
# and the JavaScript helpers run in Node.
mcp-assay plugin new "$work/js-checks" -l javascript --check >/dev/null
cd ../all-javascript
cp "$work/js-checks/plugin.js" checks.js
cp "$work/js-checks/reads_any_file.js" .
ln -s ../debug-judge/node_modules .
npm run --silent types >/dev/null
tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target esnext --module nodenext \
  ./*.js types/*.d.ts
sed -i 's#from "mcp-assay:plugin/audit@0.1.0"#from "../host.mjs"#' assay/*.js
cp "$repository"/host/tests/plugins/javascript/*.mjs .
node --test helpers.test.mjs

cd ../all-python
cp ../py-checks/{reads_any_file,xxe}.py .
../py-checks/.venv/bin/componentize-py -d wit -w plugin bindings bindings
MYPYPATH=bindings mypy --strict --follow-imports silent --cache-dir /dev/null ./*.py assay
