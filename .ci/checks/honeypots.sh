#!/bin/bash
# Every planted flaw is found, no look-alike is flagged, and each cell matches the baseline.
set -euo pipefail
python3 -m evals.honeypots --binary "$MCP_ASSAY"
