name: Try the action

on:
  workflow_dispatch:
  pull_request:
    paths: [action.yml, ".github/action/**"]

permissions:
  contents: read

jobs:
  flawed-server:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: audit
        uses: ./
        continue-on-error: true
        with:
          args: sandbox/wasi/demo.wasm
      - name: The audit must have failed on a finding
        run: test "$EXIT_CODE" = 1
        env:
          EXIT_CODE: ${{ steps.audit.outputs.exit-code }}
