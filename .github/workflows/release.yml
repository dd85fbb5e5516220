# Builds the release files. For a tag vVERSION, attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # The bundle ships this system's libraries, which need glibc 2.35 at most.
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install the tools that the next steps need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends build-essential bzip2 ca-certificates git
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 26
          package-manager-cache: false
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - name: Install GCC 16
        id: gcc
        uses: mamba-org/setup-micromamba@v3
        with:
          environment-name: gcc
          create-args: gcc_impl_linux-64=16 gxx_impl_linux-64=16
          init-shell: none
      - name: Use GCC 16 with Debian's headers and libraries
        env:
          GCC_PREFIX: ${{ steps.gcc.outputs.environment-path }}
        run: |
          echo "CC=$GCC_PREFIX/bin/x86_64-conda-linux-gnu-cc --sysroot=/" >>"$GITHUB_ENV"
          echo "CXX=$GCC_PREFIX/bin/x86_64-conda-linux-gnu-c++ --sysroot=/" >>"$GITHUB_ENV"
          # The specs file gives each program a run path into GCC_PREFIX, which has other libraries
          # too. Programs get only GCC's runtime libraries from there.
          rm "$GCC_PREFIX"/lib/gcc/x86_64-conda-linux-gnu/*/specs
          mkdir "$GCC_PREFIX/runtime"
          for name in libatomic.so.1 libgcc_s.so.1 libgomp.so.1 libstdc++.so.6; do
            ln -s "../lib/$name" "$GCC_PREFIX/runtime"
          done
          echo "LD_LIBRARY_PATH=$GCC_PREFIX/runtime" >>"$GITHUB_ENV"
      - run: make deps dist deb MESON_FLAGS="-Ddebug=false -Dtests=false"
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: |
            toolcrib-*.tar.gz*
            toolcrib-*.tgz*
            toolcrib_*.deb
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag ./toolcrib*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
