name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt \
            --target wasm32-unknown-unknown,wasm32-wasip1,wasm32-wasip2
          rustup default 1.95.0
      - name: Check the formatting
        run: git ls-files '*.rs' | xargs rustfmt --edition 2024 --check
      - name: Test the host, with the committed components
        run: cargo test --workspace --locked
      - name: Test the guests
        run: cargo test-guests --locked
      - name: Check that the committed components are what their sources build
        run: cargo guests --check
      - name: Lint
        run: |
          for workspace in . guest-plugins; do
            (cd "$workspace" && cargo clippy --workspace --all-targets --all-features --locked -- -D warnings)
          done

  dependencies:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo install --locked cargo-deny@0.19.0
      - name: Check advisories, licences and sources
        run: |
          for workspace in . guest-plugins; do
            cargo deny --locked --manifest-path "$workspace/Cargo.toml" check --config deny.toml
          done
