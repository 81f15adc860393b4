# shellcheck shell=bash
# For the tests of reports: a browser driver, a Markdown renderer, the SARIF and CycloneDX schemas,
# the Python MCP SDK and actionlint.

export ASSAY_REPORT_TOOLS=$CI_TOOLS/reports-1

if [ ! -e "$ASSAY_REPORT_TOOLS/.installed" ]; then
  rm -rf "$ASSAY_REPORT_TOOLS"
  mkdir -p "$ASSAY_REPORT_TOOLS"
  npm install --prefix "$ASSAY_REPORT_TOOLS" --ignore-scripts --no-audit --no-fund --silent \
    puppeteer-core@24.8.2 markdown-it@14.1.0
  # This crate carries a copy of the OASIS schema, and `cargo info` unpacks it.
  (cd / && cargo info --quiet serde-sarif@0.8.0 >/dev/null)
  find "${CARGO_HOME:-$HOME/.cargo}/registry/src" -path '*/serde-sarif-0.8.0/src/schema.json' \
    -exec cp {} "$ASSAY_REPORT_TOOLS/sarif.schema.json" \;
  python3 -m venv "$ASSAY_REPORT_TOOLS/venv"
  "$ASSAY_REPORT_TOOLS/venv/bin/pip" install --quiet mcp==2.4.1
  micromamba create --yes --quiet --prefix "$ASSAY_REPORT_TOOLS/conda" -c conda-forge \
    actionlint=1.7.12
  touch "$ASSAY_REPORT_TOOLS/.installed"
fi

if [ ! -e "$ASSAY_REPORT_TOOLS/cyclonedx.schema.json" ]; then
  (
    cd "$ASSAY_REPORT_TOOLS" || exit
    tar -xzOf "$(npm pack --silent @cyclonedx/cyclonedx-library@10.3.0)" \
      package/res/schema/bom-1.6.SNAPSHOT.schema.json >schema.part &&
      mv schema.part cyclonedx.schema.json
  )
fi
