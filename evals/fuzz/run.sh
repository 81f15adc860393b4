#!/bin/bash
# run.sh [TARGET...]: runs libFuzzer on each target, for FUZZ_SECONDS (600). Needs Linux and g++.
# The corpus, and any input that fails, are kept in FUZZ_DIR (target/fuzz).
set -euo pipefail
cd "$(dirname "$0")/../.."
[ $# -gt 0 ] || set -- replies syscalls databases settings lists wasm source schemas
folder=${FUZZ_DIR:-target/fuzz}

# Its own build folder, since Cargo cannot tell an instrumented crate from a plain one.
FUZZ_REPOSITORY=$PWD RUSTC_WRAPPER=$PWD/evals/fuzz/instrument.sh CARGO_BUILD_BUILD_DIR=$folder/build \
  cargo build --workspace --all-features --bin fuzz --target-dir "$folder"

failed=()
for target in "$@"; do
  corpus=$folder/corpus/$target
  mkdir -p "$corpus"
  # One seed to a line, with the escapes of printf.
  number=0
  while read -r seed; do
    number=$((number + 1))
    printf %b "$seed" >"$corpus/seed-$number"
  done <"evals/fuzz/seeds/$target.txt"
  FUZZ_TARGET=$target "$folder/debug/fuzz" "$corpus" -max_total_time="${FUZZ_SECONDS:-600}" \
    -max_len=4096 -timeout=10 -artifact_prefix="$folder/$target-" -print_final_stats=1 ||
    failed+=("$target")
done
[ ${#failed[@]} = 0 ] || { echo "failed: ${failed[*]}" >&2; exit 1; }
