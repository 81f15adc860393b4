# shellcheck shell=bash
# For the test of profiles: Anthropic's sandbox-runtime, which needs socat and ripgrep.

if [ ! -e "$CI_TOOLS/profiles-1/.installed" ]; then
  mkdir -p "$CI_TOOLS/profiles-1"
  npm install --prefix "$CI_TOOLS/profiles-1" --ignore-scripts --no-audit --no-fund --silent \
    @anthropic-ai/sandbox-runtime@0.0.78
  touch "$CI_TOOLS/profiles-1/.installed"
fi
