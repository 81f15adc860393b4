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
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build on Debian 12, so that the binary runs with an older C library
        if: runner.os == 'Linux'
        run: |
          docker run --rm --user "$(id -u)" --volume "$PWD:/source" --workdir /source \
            rust:1.95-bookworm cargo build --locked --release --package mcp-assay
      - name: Build
        if: runner.os != 'Linux'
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
          python3 -m venv "$RUNNER_TEMP/tools"
          "$RUNNER_TEMP/tools/bin/pip" install wheel==0.48.0
          "$RUNNER_TEMP/tools/bin/python" deploy/pack.py target/release/mcp-assay dist
          cd dist
          # The npm package with the command is the same on every system.
          [ "$RUNNER_OS-$RUNNER_ARCH" = Linux-X64 ] || rm mcp-assay-[0-9]*.tgz
          archive=mcp-assay-$RUNNER_OS-$RUNNER_ARCH.tar.gz
          tar -czf "$archive" -C ../target/release mcp-assay
          shasum --algorithm 256 "$archive" >"$archive.sha256"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist

  packaging:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes bubblewrap
      - name: Let an ordinary user make the sandbox's namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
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
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes mcp?assay-*
        env:
          GH_TOKEN: ${{ github.token }}
