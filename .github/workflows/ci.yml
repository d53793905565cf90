name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    # Debian 12's glibc lets the packages run on Ubuntu 22.04. bubblewrap needs the privileges.
    container:
      image: debian:12
      options: --privileged
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # It also builds and tests the packages.
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
