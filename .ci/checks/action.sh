#!/usr/bin/env bash
# Lints the workflows, and runs the action's audit step as a runner would.
set -euo pipefail
cd "$(dirname "$0")/../.."

"$ASSAY_REPORT_TOOLS/conda/bin/actionlint" .github/workflows/*.yml

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp sandbox/wasi/demo.wasm "$scratch/my server.wasm"

export RUNNER_TEMP=$scratch GITHUB_OUTPUT=$scratch/output GITHUB_STEP_SUMMARY=$scratch/summary
export INPUT_BINARY=$MCP_ASSAY INPUT_THRESHOLD=medium INPUT_COMMAND='' INPUT_IGNORE_FILE=''
export INPUT_ARGS="--seed 1 '$scratch/my server.wasm'"

code=0
INPUT_BASELINE='' .github/action/audit.sh >"$scratch/log" || code=$?
test "$code" = 1
grep -qx exit-code=1 "$GITHUB_OUTPUT"
grep -q '^## Findings' "$GITHUB_STEP_SUMMARY"

INPUT_BASELINE=$(sed -n 's/^reports=//p' "$GITHUB_OUTPUT")/report.json \
  .github/action/audit.sh >"$scratch/log"
grep -qx exit-code=0 "$GITHUB_OUTPUT"
grep -qx successful=true "$GITHUB_OUTPUT"

# An audit that tested nothing fails the job, and its log is not that of a successful run.
: >"$GITHUB_OUTPUT"
code=0
INPUT_BASELINE='' INPUT_THRESHOLD=critical INPUT_ARGS="--dry-run $INPUT_ARGS" \
  .github/action/audit.sh >"$scratch/log" || code=$?
test "$code" = 3
grep -qx successful=false "$GITHUB_OUTPUT"
grep -q '^::warning' "$scratch/log"

# Pinned by commit, it takes the binary of that commit's release. `gh` and `cargo` are stand-ins.
mkdir "$scratch/bin" "$scratch/release"
released=$(printf 'a%.0s' {1..40})
(
  cd "$scratch/release"
  echo released >mcp-assay
  tar -czf mcp-assay-Linux-X64.tar.gz --remove-files mcp-assay
  shasum --algorithm 256 mcp-assay-Linux-X64.tar.gz >mcp-assay-Linux-X64.tar.gz.sha256
)
tag=v$("$MCP_ASSAY" --version | cut -d ' ' -f 2)
cat >"$scratch/bin/gh" <<SCRIPT
#!/bin/sh
case "\$1 \$2 \$3" in
  "api repos/owner/name/commits/tags/$tag --jq") echo $released ;;
  "release download $tag") cp $scratch/release/* . ;;
  *) exit 1 ;;
esac
SCRIPT
printf '#!/bin/sh\nmkdir bin && echo built >bin/mcp-assay\n' >"$scratch/bin/cargo"
chmod +x "$scratch"/bin/*
for case in "$released released" "$tag released" "${released//a/b} built" "main built"; do
  : >"$GITHUB_OUTPUT"
  PATH=$scratch/bin:$PATH RUNNER_OS=Linux RUNNER_ARCH=X64 GITHUB_ACTION_PATH=$PWD \
    ACTION_REPOSITORY=owner/name ACTION_REF=${case% *} .github/action/install.sh >"$scratch/log"
  grep -qx "${case#* }" "$(sed -n 's/^binary=//p' "$GITHUB_OUTPUT")"
done
