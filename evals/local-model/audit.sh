#!/bin/bash
# Audits the demo server with a real model under llama.cpp, and checks that the model, however
# poor, neither ends the audit nor changes what is proven.
# Usage: audit.sh MODEL.gguf [FLAG...], with flags such as --budget 2. Needs llama-server, curl and jq.
set -euo pipefail

model=${1:?name a GGUF file; convert.py makes a small one}
shift
assay=${MCP_ASSAY:-mcp-assay}
scratch=$(mktemp -d)
report=$scratch/report.json
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

# In a build without AVX, such as conda-forge's, 32-bit floats are by far the fastest.
# A small model may never end its answer, so the context is short.
llama-server --model "$model" --host 127.0.0.1 --port "$port" --ctx-size 2560 --parallel 1 \
  --cache-type-k f32 --cache-type-v f32 --flash-attn off --seed 1 >"$scratch/llama.log" 2>&1 &
server=$!
trap 'kill "$server"; rm -r "$scratch"' EXIT
if ! curl --silent --fail --noproxy '*' --retry 60 --retry-delay 1 --retry-all-errors \
  --output /dev/null "http://127.0.0.1:$port/health"; then
  cat "$scratch/llama.log" >&2
  exit 2
fi

"$assay" demo --llm none --format json >"$scratch/plain.json"
MCP_ASSAY_BASE_URL="http://127.0.0.1:$port" MCP_ASSAY_MODEL=$(basename "$model" .gguf) \
  "$assay" demo --llm llama.cpp "$@" --format json >"$report"

jq '{model, seconds: (.phases.total / 1000 | round),
  cases: [.cases[] | select(.plugin == "model").verdict], gaps: [.gaps[].kind],
  findings: [.findings[].confidence]}
  | (.cases, .gaps, .findings) |= (group_by(.) | map({(.[0]): length}) | add)' "$report"

called=$(jq '[.tools[] | select(.calls > 0).name]' "$report")
proven() {
  jq --argjson called "$called" '[.findings[] | select(.confidence == "proven")
    | select(.tool | IN($called[], null)) | [.check, .tool]] | unique' "$1"
}
diff <(proven "$scratch/plain.json") <(proven "$report")
jq --exit-status '.model.output_tokens > 0 and all(.gaps[]; .kind | startswith("model-"))' \
  "$report" >/dev/null
echo "passed: the same findings are proven, and every gap is the model's"
