#!/bin/bash
# Rebuilds ../prebuilt for both processors, with a stamp of the sources that a test checks.
set -euo pipefail
cd "$(dirname "$0")"
target_dir=${CARGO_TARGET_DIR:-$PWD/target}
arm=aarch64-unknown-none

build() {
  local processor=$1 target=$2 flags=$3
  shift 3
  RUSTFLAGS="-C relocation-model=static -C linker=rust-lld -C linker-flavor=ld.lld $flags" \
    cargo build --quiet --release --target "$target" --target-dir "$target_dir" "$@"
  install -m 644 "$target_dir/$target/release/mcp-assay-agent" "../prebuilt/agent-$processor"
}

has_target() { [ -d "$(rustc --print sysroot)/lib/rustlib/$1" ]; }

build x86_64 x86_64-unknown-linux-gnu "-C target-feature=+crt-static"

if has_target $arm || { rustup target add $arm >/dev/null 2>&1 && has_target $arm; }; then
  build aarch64 $arm ""
else
  # Where rustup cannot download, `core` is built from conda-forge's copy of its source.
  version=$(rustc --version | cut -d' ' -f2)
  source=$target_dir/rust-src-$version
  [ -d "$source" ] ||
    micromamba create --yes --quiet --no-deps --channel conda-forge --prefix "$source" "rust-src=$version"
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source/lib/rustlib/src/rust/library \
    build aarch64 $arm "--remap-path-prefix=$source=rust" -Zbuild-std=core
fi

cd ..
LC_ALL=C
sha256sum agent/Cargo.toml agent/src/*.rs src/link/wire.rs prebuilt/agent-* >prebuilt/SHA256SUMS
