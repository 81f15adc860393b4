name: mcp-assay
description: Audit an MCP server in a sandbox, and fail the job on what is found.
branding:
  icon: shield
  color: green

inputs:
  command:
    description: The command that starts the server, such as `node dist/index.js`.
    default: ""
  args:
    description: Further arguments of `mcp-assay run`, such as flags or a `.wasm` file.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  severity-threshold:
    description: The lowest severity that fails the job.
    default: medium
  baseline:
    description: An earlier JSON report. Only what it lacks fails the job.
    default: ""
  ignore-file:
    description: A file of accepted findings and gaps.
    default: ""
  upload-sarif:
    description: Whether to send the findings to code scanning. Needs `security-events` write access.
    default: "false"
  binary:
    description: An mcp-assay binary to use in place of the one that matches this action's version.
    default: ""

outputs:
  exit-code:
    description: 0 passed, 1 a finding, 2 could not run, 3 incomplete.
    value: ${{ steps.audit.outputs.exit-code }}
  reports:
    description: A folder with `report.json`, `report.md`, `report.sarif` and `report.html`.
    value: ${{ steps.audit.outputs.reports }}

runs:
  using: composite
  steps:
    - id: install
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/install.sh"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ github.token }}

    - id: audit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/.github/action/audit.sh"'
      env:
        INPUT_BINARY: ${{ inputs.binary || steps.install.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_THRESHOLD: ${{ inputs.severity-threshold }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_IGNORE_FILE: ${{ inputs.ignore-file }}

    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.audit.outputs.reports != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.audit.outputs.reports }}/report.sarif
        # Code scanning may answer an unsuccessful run with an error. The audit decides the job.
        wait-for-processing: ${{ steps.audit.outputs.successful }}
