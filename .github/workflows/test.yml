name: Test

on:
  push:
    branches: [main]
  pull_request:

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
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt \
            --target wasm32-unknown-unknown,wasm32-wasip1,wasm32-wasip2
          rustup default 1.95
      - name: Check the formatting
        run: git ls-files '*.rs' | xargs rustfmt --edition 2024 --check
      - name: Test the host, with the committed components
        run: cargo test --workspace --locked
      - name: Test the guests
        working-directory: guest-plugins
        run: cargo test --workspace --locked
      - name: Lint
        run: |
          for workspace in . guest-plugins; do
            (cd "$workspace" && cargo clippy --workspace --all-targets --all-features --locked -- -D warnings)
          done
