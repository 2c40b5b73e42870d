name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  papers:
    runs-on: ubuntu-latest
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "names=$(ls papers | jq -Rcn '[inputs]')" >> "$GITHUB_OUTPUT"

  test:
    needs: papers
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        paper: ${{ fromJSON(needs.papers.outputs.names) }}
    env:
      # The CPU build of torch; the default one would fill the runner's disk with CUDA.
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-${{ matrix.paper }}-${{ hashFiles('shared/src/icml26/pinned.py') }}
      - run: make lint PAPER=${{ matrix.paper }}
      - run: make test PAPER=${{ matrix.paper }}
