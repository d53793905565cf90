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
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates curl bzip2 libc6-dev binutils
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          create-args: gxx_linux-64=16 cmake=4.4 python=3.15 nodejs=26
          init-shell: none
      # conda-forge's compiler must take the system's headers and libraries, not its own.
      - run: |
          tools=$MAMBA_ROOT_PREFIX/envs/tools/bin
          printf '#!/bin/sh\nexec %s --sysroot=/ "$@"\n' "$tools/x86_64-conda-linux-gnu-g++" >/usr/local/bin/c++
          chmod +x /usr/local/bin/c++
          ln -s "$tools"/{cmake,cpack,python3,node,npm} /usr/local/bin
        shell: bash
      # It also builds and tests the packages.
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
