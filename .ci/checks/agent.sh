#!/bin/bash
# The sandbox's agent is outside the workspace, so the lints do not reach it.
set -euo pipefail
cargo clippy --quiet --manifest-path sandbox/native/agent/Cargo.toml -- -D warnings
