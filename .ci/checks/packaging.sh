#!/usr/bin/env bash
# Builds the binary from what a user gets, and tries it outside the checkout.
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

proves() {
  local check=$1
  shift
  "$scratch/bin/mcp-assay" "$1" --quiet --format json "${@:2}" |
    jq --exit-status --arg check "$check" 'any(.findings[]; .check == $check and .confidence == "proven")'
}

proves path-traversal demo
cp "$checkout/host/tests/installed/fixtures/tools.py" server.py
proves secret-leak run --env ACCOUNT_TOKEN -- python3 server.py account_name
