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
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      # The guard's tests compare its predictions with what bash and the GNU tools really do.
      # make stays the system's, which is the one that users have.
      - name: Install the GNU tools
        if: runner.os == 'macOS'
        run: |
          brew install bash coreutils findutils gnu-sed grep
          for tool in coreutils findutils gnu-sed grep; do
            echo "$(brew --prefix "$tool")/libexec/gnubin" >> "$GITHUB_PATH"
          done
      - run: make test
      - if: runner.os == 'Linux'
        run: make lint
