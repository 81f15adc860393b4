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
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      BINARY: mcp-assay${{ startsWith(matrix.os, 'windows') && '.exe' || '' }}
    steps:
      - name: Keep the repository's links, and link the C runtime into the binary
        if: runner.os == 'Windows'
        run: |
          git config --global core.symlinks true
          echo "RUSTFLAGS=-C target-feature=+crt-static" >>"$GITHUB_ENV"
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
          test "$("target/release/$BINARY" --version)" = "mcp-assay ${GITHUB_REF_NAME#v}"
          "target/release/$BINARY" demo --format json |
            jq --exit-status --null-input 'input | any(.findings[]; .confidence == "proven")'
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Pack
        run: |
          python -m pip install wheel==0.48.0
          python deploy/pack.py "target/release/$BINARY" dist
          cd dist
          # The npm package with the command is the same on every system.
          [ "$RUNNER_OS-$RUNNER_ARCH" = Linux-X64 ] || rm mcp-assay-[0-9]*.tgz
          archive=mcp-assay-$RUNNER_OS-$RUNNER_ARCH.tar.gz
          tar -czf "$archive" -C ../target/release "$BINARY"
          openssl dgst -sha256 -r "$archive" >"$archive.sha256"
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
