# shellcheck shell=bash
# Servers on the official SDKs, for the tests in host/tests/http, and the conformance suite.

export ASSAY_HTTP_PEERS=$CI_TOOLS/http
if ! cmp -s "${BASH_SOURCE[0]}" "$ASSAY_HTTP_PEERS/installed"; then
  npm_into() { npm install --ignore-scripts --no-audit --no-fund --silent --prefix "$@"; }
  npm_into "$ASSAY_HTTP_PEERS/everything" @modelcontextprotocol/server-everything@2026.8.31
  npm_into "$ASSAY_HTTP_PEERS/typescript" @modelcontextprotocol/server@2.6.0 \
    @modelcontextprotocol/node@2.1.2 zod@4
  npm_into "$ASSAY_HTTP_PEERS/conformance" @modelcontextprotocol/conformance@0.2.0-alpha.12
  python3 -m venv "$ASSAY_HTTP_PEERS/python"
  "$ASSAY_HTTP_PEERS/python/bin/pip" install --quiet --disable-pip-version-check \
    --only-binary :all: mcp==2.4.1
  # The conformance suite does not start on Node 20.
  [ -x "$CI_TOOLS/node22/bin/node" ] ||
    micromamba create --yes --quiet --prefix "$CI_TOOLS/node22" --channel conda-forge nodejs=22
  cp "${BASH_SOURCE[0]}" "$ASSAY_HTTP_PEERS/installed"
fi
