name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.script }} on ${{ matrix.python }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        script: [run, compilers, sanitize, wheel]
        python: ["3.11"]
        include:
          - { script: run, python: "3.14" }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # .ci/wheel has pip clone this checkout
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/${{ matrix.script }}
