name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  # The binaries embed the committed components, which this tests and rebuilds.
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        # The oldest Ubuntu, so that the binaries run with an older C library.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --locked --release --package mcp-assay
      - name: Try the binary
        run: |
          test "$(target/release/mcp-assay --version)" = "mcp-assay ${GITHUB_REF_NAME#v}"
          target/release/mcp-assay demo --format json |
            jq --exit-status 'any(.findings[]; .confidence == "proven")'
      - name: Pack
        run: |
          archive=mcp-assay-$RUNNER_OS-$RUNNER_ARCH.tar.gz
          tar -czf "$archive" -C target/release mcp-assay
          shasum --algorithm 256 "$archive" >"$archive.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: mcp-assay-*.tar.gz*

  packaging:
    # Later versions of Ubuntu keep an ordinary user from making the sandbox's namespaces.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes bubblewrap
      - run: rustup default 1.95
      - run: .ci/checks/packaging.sh git
      - run: .ci/checks/packaging.sh crates

  publish:
    needs: [test, build, packaging]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes mcp-assay-*
        env:
          GH_TOKEN: ${{ github.token }}
