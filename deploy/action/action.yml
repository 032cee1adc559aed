name: Interlock apply
description: Apply Interlock specs, wait for the outcome, and write it to the job's summary.

inputs:
  file:
    description: A spec file, or a folder of them.
    required: true
  set:
    description: The variables of the specs, as one NAME=VALUE on each line.
    default: ""
  timeout:
    description: How long to wait, such as 45m. The operation goes on after that, unless it is local.
    default: ""
  local:
    description: If true, run an embedded Temporal and worker with the job's AWS credentials.
    default: "false"

outputs:
  exit-code:
    description: 0 succeeded, 1 failed, 2 invalid input, 3 halted, 4 still going on, 5 unreachable.
    value: ${{ steps.apply.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: command -v interlock || echo missing=true >> "$GITHUB_OUTPUT"
    - if: steps.find.outputs.missing
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    # The runner has the whole repository of an action, at the version that the pipeline names.
    - if: steps.find.outputs.missing
      shell: bash
      run: |
        go build -C "$GITHUB_ACTION_PATH/../.." -o "$RUNNER_TEMP/interlock/interlock" .
        echo "$RUNNER_TEMP/interlock" >> "$GITHUB_PATH"
    - id: apply
      shell: bash
      # The inputs go through the environment, so that no shell reads them as code.
      env:
        INPUT_FILE: ${{ inputs.file }}
        INPUT_SET: ${{ inputs.set }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_LOCAL: ${{ inputs.local }}
      run: exec bash "$GITHUB_ACTION_PATH/apply.sh"
