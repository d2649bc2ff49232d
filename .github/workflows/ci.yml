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
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v4
        with:
          path: ~/.cache/pairwise-arena/models
          key: models-${{ hashFiles('arena/providers/local/*.py') }}
      - run: .ci/run
        env:
          # The public votes that some tests read are no part of this repository.
          PYTEST_ADDOPTS: --without-real-data
