# A workflow that uses every input of action.yml, so that actionlint checks the action against it.
on: workflow_dispatch
jobs:
  sealcheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ./
        with:
          notebook-server: sealcheck reference notebook-server --clock {clock}
          notebook-client: sealcheck reference notebook-client
          handshake-server: sealcheck reference handshake-server --clock {clock}
          handshake-client: sealcheck reference handshake-client
          binding: binding.toml
          baseline: known.toml
          seed: ${{ github.run_id }}
          shard: 1/2
          out: report
          flags: --strict --quick
