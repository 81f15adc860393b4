# shellcheck shell=bash
# Servers in each form of Wasm, for the tests in host/tests/wasi.

export ASSAY_WASI_SERVERS=$CI_TOOLS/wasi
"$(dirname "${BASH_SOURCE[0]}")/../../evals/wasi/build.sh" "$ASSAY_WASI_SERVERS"
