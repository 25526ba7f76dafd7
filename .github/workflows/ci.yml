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
          - python: "3.11"
            gymnasium: "1.2.2" # the oldest that pyproject.toml allows
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - if: matrix.gymnasium
        run: |
          sed -i 's/^gymnasium==.*/gymnasium==${{ matrix.gymnasium }}/' constraints.txt
          make test
      - if: ${{ !matrix.gymnasium }}
        run: bash .ci/run
