name: regress

on:
  push:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      suite:
        type: choice
        options: [nightly, smoke]

permissions:
  contents: read

env:
  SUITE: ${{ inputs.suite || (github.event_name == 'schedule' && 'nightly' || 'smoke') }}

jobs:
  regress:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      # Verilator and the simulators. convdv keys them by content, so an older cache is safe.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/convdv
          key: convdv-${{ env.SUITE }}-${{ hashFiles('rtl/**', 'tb/convdv/**', 'requirements.txt') }}
          restore-keys: convdv-
      # A nightly without the solver would leave the proofs out.
      - if: env.SUITE == 'nightly'
        run: make .venv/.installed-prove
      # The limit is the step's, so that the report of what did run is still uploaded.
      - name: Run the suite
        timeout-minutes: 180
        env:
          # A push fails for its own change, while each night tries new jobs.
          SEED: ${{ env.SUITE == 'nightly' && github.run_number || 1 }}
        run: make regress SUITE="$SUITE" SEED="$SEED" OUT=out/regress
      - name: Run the project's longest tests
        if: env.SUITE == 'nightly' && !cancelled()
        timeout-minutes: 150
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq ghdl
          make nightly
      - name: Upload the reports and the failure folders
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: regress-${{ env.SUITE }}
          path: |
            out/regress
            !out/regress/runs/*/coverage*.dat
