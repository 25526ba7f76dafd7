name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.11"
          - python: "3.13"
          - python: "3.14"
          # The oldest versions that pyproject.toml allows.
          - python: "3.11"
            pins: gymnasium==1.2.2
          - python: "3.11"
            pins: numba==0.61.0 llvmlite==0.44.0 numpy==2.1.3
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: sudo apt-get update -qq  # .ci/run fetches Caddy
      - run: chromium --version  # the runner's image has it, and the browser's tests need it
      - if: matrix.pins
        run: |
          for pin in ${{ matrix.pins }}; do sed -i "s/^${pin%%==*}==.*/$pin/" constraints.txt; done
          make test
      - if: ${{ !matrix.pins }}
        run: bash .ci/run

  stacks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]  # the newest JAX needs 3.12
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: |
            constraints.txt
            tests/stacks/*.txt
      - run: make test-stacks
