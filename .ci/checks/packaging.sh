#!/usr/bin/env bash
# Builds the binary from what a user gets, packs it as a wheel and for npm, and tries each outside
# the checkout.
#   packaging.sh [crates]  from the crates that `cargo package` makes
#   packaging.sh git       with `cargo install --git`, which builds most dependencies anew
set -euo pipefail
cd "$(dirname "$0")/../.."
checkout=$PWD

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

from_crates() {
  cargo package --quiet --workspace --exclude mcp-assay-fuzz --no-verify --allow-dirty \
    --target-dir "$scratch/packed"
  mkdir -p "$scratch/source/crates"
  cd "$scratch/source"
  for crate in "$scratch"/packed/package/*.crate; do
    # The registry takes no more than 10 MB.
    test "$(wc -c <"$crate")" -lt 10000000
    tar -xzmf "$crate" -C crates
  done
  {
    printf '[workspace]\nresolver = "3"\nmembers = ["crates/*"]\n[patch.crates-io]\n'
    for folder in crates/*; do
      echo "$(basename "${folder%-[0-9]*}") = { path = \"$folder\" }"
    done
    sed -n '/^\[profile/,$p' "$checkout/Cargo.toml"
  } >Cargo.toml
  cp "$checkout/Cargo.lock" .
  # With the examples, dependencies get the features that they have in tests, and are not rebuilt.
  cargo build --workspace --bins --examples --target-dir "$scratch/target"
  cp "$scratch/target/debug/mcp-assay" "$scratch/bin/"
}

from_git() {
  cargo install --debug --locked --root "$scratch" \
    --git "file://$checkout" --rev "$(git rev-parse HEAD)" mcp-assay
}

mkdir "$scratch/bin" "$scratch/user"
"from_${1:-crates}"
cd "$scratch/user"
rm -rf "$scratch/source"

python3 -m venv "$scratch/tools"
"$scratch/tools/bin/pip" install --quiet --disable-pip-version-check wheel==0.48.0 uv==0.13.0
"$scratch/tools/bin/python" "$checkout/deploy/pack.py" "$scratch/bin/mcp-assay" "$scratch/dist"
npm install --silent --offline --ignore-scripts --no-audit --prefix . "$scratch"/dist/*.tgz

# proves CHECK COMMAND ARGUMENT...
proves() {
  "${assay[@]}" "$2" --quiet --format json "${@:3}" |
    jq --exit-status --null-input --arg check "$1" \
      'input | any(.findings[]; .check == $check and .confidence == "proven")'
}

# works LAUNCHER...
works() {
  assay=("$@")
  proves path-traversal demo
  proves secret-leak run --env ACCOUNT_TOKEN -- python3 server/server.py account_name
  local code=0
  "$@" --no-such-flag 2>/dev/null || code=$?
  test "$code" = 2
}

install -D "$checkout/host/tests/installed/fixtures/tools.py" server/server.py
works "$scratch/bin/mcp-assay"
works "$scratch/tools/bin/uvx" --quiet --no-cache --no-index --find-links "$scratch/dist" mcp-assay
works npx --no -- mcp-assay
