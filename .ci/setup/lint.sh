# shellcheck shell=bash
# The linters and type checkers for Python and JavaScript, and cargo-deny.

lint=$CI_TOOLS/lint
if [ ! -e "$lint/ready" ]; then
  python3 -m venv "$lint/python"
  "$lint/python/bin/pip" install --quiet mypy==2.5.0 ruff==0.17.8
  npm install --prefix "$lint" --ignore-scripts --no-audit --no-fund --silent \
    eslint@9 @eslint/js@9 globals@16 typescript@5.9 @types/node@20
  mkdir -p "$lint/bin"
  ln -sf "$lint"/python/bin/{mypy,ruff} "$lint"/node_modules/.bin/tsc "$lint/bin"
  # The configuration loads its presets from here, since the repository has no node_modules.
  printf '#!/bin/sh\nNODE_PATH=%s exec %s "$@"\n' \
    "$lint/node_modules" "$lint/node_modules/.bin/eslint" >"$lint/bin/eslint"
  chmod +x "$lint/bin/eslint"
  touch "$lint/ready"
fi
if [ ! -e "$lint/bin/cargo-deny" ]; then
  micromamba create --yes --quiet --prefix "$lint/deny" --channel conda-forge cargo-deny=0.19.0
  ln -sf "$lint/deny/bin/cargo-deny" "$lint/bin"
fi
PATH=$lint/bin:$PATH
