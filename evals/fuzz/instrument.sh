#!/bin/sh
# A rustc wrapper that adds coverage counters to this repository's crates, and to no others.
case ${CARGO_MANIFEST_DIR:-}/:${CARGO_CRATE_NAME:-} in
*:build_script_*) exec "$@" ;;
"$FUZZ_REPOSITORY"/*)
  exec "$@" -Copt-level=1 -Cdebug-assertions -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares
  ;;
*) exec "$@" ;;
esac
