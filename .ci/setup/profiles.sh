# shellcheck shell=bash
# For the test of profiles: Anthropic's sandbox-runtime, which needs socat and ripgrep, and a
# server of the corpus.

if [ ! -e "$CI_TOOLS/profiles-2/.installed" ]; then
  mkdir -p "$CI_TOOLS/profiles-2"
  npm install --prefix "$CI_TOOLS/profiles-2" --ignore-scripts --no-audit --no-fund --silent \
    @anthropic-ai/sandbox-runtime@0.0.78
  npm install --prefix "$CI_TOOLS/profiles-2/server" --ignore-scripts --no-audit --no-fund --silent \
    @modelcontextprotocol/server-filesystem@2026.8.31
  touch "$CI_TOOLS/profiles-2/.installed"
fi
