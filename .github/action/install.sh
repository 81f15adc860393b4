#!/usr/bin/env bash
# Gets the mcp-assay that matches the action's version: a release's binary, or else a build.
set -euo pipefail

folder=$(mktemp -d "$RUNNER_TEMP/mcp-assay.XXXXXX")
archive=mcp-assay-$RUNNER_OS-$RUNNER_ARCH.tar.gz
cd "$folder"

if [ -n "$ACTION_REF" ] &&
  gh release download "$ACTION_REF" --repo "$ACTION_REPOSITORY" --pattern "$archive*"; then
  shasum --algorithm 256 --check "$archive.sha256"
  mkdir bin
  tar -xzf "$archive" -C bin
else
  echo "This version has no released binary; building it, which takes several minutes."
  cargo install --locked --path "$GITHUB_ACTION_PATH/host" --root "$folder"
fi
echo "binary=$folder/bin/mcp-assay" >>"$GITHUB_OUTPUT"
