# Runs convdv's smoke suite on each push, and its nightly suite with a new seed each night.
name: << name >>

on:
  push:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      suite:
        type: choice
        options: [smoke, nightly]

permissions:
  contents: read

env:
  SUITE: ${{ inputs.suite || (github.event_name == 'schedule' && 'nightly' || 'smoke') }}

jobs:
  regress:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # convdv installs Verilator and its other tools here. It keys them by content, so an older cache is safe.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/convdv
          key: << name >>-${{ hashFiles('.github/workflows/<< name >>.yml') }}
          restore-keys: << name >>-
<% if has_vhdl %>
      - name: Install GHDL
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq ghdl
<% endif %>
      - name: Install convdv
<% if source %>
        run: |
          python -m pip install << source >>
<% else %>
        env:
          # Give the repository this variable, with what pip is to install, such as git+https://HOST/convdv.git@COMMIT.
          CONVDV_SOURCE: ${{ vars.CONVDV_SOURCE }}
        run: |
          python -m pip install "${CONVDV_SOURCE:?set this variable of the repository to the git URL of convdv}"
<% endif %>
      # The limit is the step's, so that the report of what did run is still kept.
      - name: Run the regression
        timeout-minutes: 180
        env:
          # A push fails for its own change, while each night tries new jobs.
          SEED: ${{ env.SUITE == 'nightly' && github.run_number || 1 }}
        run: |
          convdv regress --device << adapter >> --suite "$SUITE" --seed "$SEED" --out out/regress
      - name: Keep the reports and the failure folders
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: regress-${{ env.SUITE }}
          include-hidden-files: true
          path: |
            out/regress
            !out/regress/runs/*/coverage*.dat
      - name: Keep the JUnit results
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: junit-${{ env.SUITE }}
          path: out/regress/results.xml
