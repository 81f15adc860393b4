#!/usr/bin/env bash
# Gets the mcp-assay that matches the action's version: a release's binary, or else a build.
set -euo pipefail

folder=$(mktemp -d "$RUNNER_TEMP/mcp-assay.XXXXXX")
archive=mcp-assay-$RUNNER_OS-$RUNNER_ARCH.tar.gz
cd "$folder"

# An action that is pinned by commit takes the release whose tag is on that commit, and no other.
tag=$ACTION_REF
if [[ $tag =~ ^[0-9a-f]{40}$ ]]; then
  tag=v$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
  commit=$(gh api "repos/$ACTION_REPOSITORY/commits/tags/$tag" --jq .sha) || commit=
  [ "$commit" = "$ACTION_REF" ] || tag=
fi

if [ -n "$tag" ] &&
  gh release download "$tag" --repo "$ACTION_REPOSITORY" --pattern "$archive*"; then
  # Of the programs that hash, only this one is on every runner.
  [ "$(openssl dgst -sha256 -r "$archive" | cut -c-64)" = "$(cut -c-64 "$archive.sha256")" ] ||
    { echo "$archive does not match its checksum." >&2; exit 1; }
  mkdir bin
  tar -xzf "$archive" -C bin
else
  echo "This version has no released binary; building it, which takes several minutes."
  cargo install --locked --path "$GITHUB_ACTION_PATH/host" --root "$folder"
fi
echo "binary=$folder/bin/mcp-assay" >>"$GITHUB_OUTPUT"
