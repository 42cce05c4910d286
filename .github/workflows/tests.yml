name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Linux, runner: ubuntu-24.04, container: "debian:12", preset: ci}
          # Xcode and Homebrew move on by themselves, so their new warnings are not errors.
          - {name: macOS, runner: macos-15, container: "", preset: release}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/cache@v4
        with:
          path: ~/.cache
          key: ${{ matrix.name }}-${{ github.sha }}
          restore-keys: ${{ matrix.name }}-
      - uses: mamba-org/setup-micromamba@v2 # For Intel's OpenCL runtime.
        if: matrix.preset == 'ci'
        with:
          init-shell: none
          generate-run-shell: false
      - run: ./dev test --preset ${{ matrix.preset }}
      - run: build/${{ matrix.preset }}/bin/ingot devices
