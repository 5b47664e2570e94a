name: sealcheck
description: Test a server or client of the sealed-box agent handshake, or of private notebooks

inputs:
  notebook-server:
    description: A running server's base URL, or a command that may use {port}, {dir} and {clock}
  notebook-client:
    description: The command of an adapter for a notebook client
  handshake-server:
    description: A running server's base URL, or a command that may use {port}, {dir} and {clock}
  handshake-client:
    description: The command of an adapter for a handshake client
  binding:
    description: The binding file
  baseline:
    description: The file of known failures
  seed:
    description: The source of every random choice. Shards of one run need the same
  shard:
    description: Run part K of N, as K/N
  out:
    description: The folder for the reports
    default: sealcheck-report
  flags:
    description: More flags for `sealcheck run`, separated by spaces, with no quoting

runs:
  using: composite
  steps:
    - id: release
      name: Fetch the binary, if this version is a release
      shell: bash
      env:
        RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      run: |
        rm -rf "$RUNNER_TEMP/sealcheck"
        "$GITHUB_ACTION_PATH/scripts/fetch-release" "$RELEASE" "$RUNNER_TEMP/sealcheck"
        if [ -e "$RUNNER_TEMP/sealcheck" ]; then echo "fetched=true" >> "$GITHUB_OUTPUT"; fi

    - id: source
      name: Identify this version of sealcheck
      if: steps.release.outputs.fetched != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find . \( -name .git -o -name target \) -prune -o -type f -exec shasum -a 256 {} + | sort | shasum -a 256)
        echo "key=sealcheck-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${digest%% *}" >> "$GITHUB_OUTPUT"

    - id: cache
      if: steps.release.outputs.fetched != 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/sealcheck
        key: ${{ steps.source.outputs.key }}

    - name: Build sealcheck
      if: steps.release.outputs.fetched != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --force --path . --root "$RUNNER_TEMP/sealcheck"

    # Saved now, so that a run which fails does not have to build again.
    - if: steps.release.outputs.fetched != 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/sealcheck
        key: ${{ steps.source.outputs.key }}

    - name: Run sealcheck
      shell: bash
      # Inputs pass through the environment, so that none is ever read as shell code.
      env:
        SEALCHECK_NOTEBOOK_SERVER: ${{ inputs.notebook-server }}
        SEALCHECK_NOTEBOOK_CLIENT: ${{ inputs.notebook-client }}
        SEALCHECK_HANDSHAKE_SERVER: ${{ inputs.handshake-server }}
        SEALCHECK_HANDSHAKE_CLIENT: ${{ inputs.handshake-client }}
        SEALCHECK_BINDING: ${{ inputs.binding }}
        SEALCHECK_BASELINE: ${{ inputs.baseline }}
        SEALCHECK_SEED: ${{ inputs.seed }}
        SEALCHECK_SHARD: ${{ inputs.shard }}
        SEALCHECK_OUT: ${{ inputs.out }}
        SEALCHECK_FLAGS: ${{ inputs.flags }}
      run: |
        echo "$RUNNER_TEMP/sealcheck/bin" >> "$GITHUB_PATH"
        export PATH="$RUNNER_TEMP/sealcheck/bin:$PATH"
        read -ra flags <<< "${SEALCHECK_FLAGS//$'\n'/ }"
        add() { if [ -n "$2" ]; then flags+=("--$1=$2"); fi; }
        add notebook-server "$SEALCHECK_NOTEBOOK_SERVER"
        add notebook-client "$SEALCHECK_NOTEBOOK_CLIENT"
        add handshake-server "$SEALCHECK_HANDSHAKE_SERVER"
        add handshake-client "$SEALCHECK_HANDSHAKE_CLIENT"
        # With no target the built-in reference would be tested, and the job would pass for nothing.
        # sealcheck itself refuses a config file that names none.
        given=" ${flags[*]} "
        has_target=' --((notebook|handshake)-(server|client)|config)[= ]'
        if [[ ! $given =~ $has_target && ( ! -f sealcheck.toml || $given == *' --no-config '* ) ]]; then
          echo "::error::Give sealcheck a target, as an input or in sealcheck.toml."
          exit 2
        fi
        add binding "$SEALCHECK_BINDING"
        add baseline "$SEALCHECK_BASELINE"
        add seed "$SEALCHECK_SEED"
        add shard "$SEALCHECK_SHARD"
        add out "$SEALCHECK_OUT"
        sealcheck run "${flags[@]}"
