# A tag such as v0.2.0 makes a draft release of the tarballs, the wheels and the images.
# A run by hand only builds them. Nothing is sent to a package registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  program:
    strategy:
      matrix:
        include:
          # Built on Debian 12, the program runs on the image's base, whatever the runner's system is.
          - { name: x86_64-linux, runner: ubuntu-24.04, container: "rust:1.95.0-bookworm" }
          - { name: aarch64-linux, runner: ubuntu-24.04-arm, container: "rust:1.95.0-bookworm" }
          - { name: x86_64-darwin, runner: macos-15-intel, container: "" }
          - { name: arm64-darwin, runner: macos-15, container: "" }
    name: program (${{ matrix.name }})
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: apt-get update && apt-get install -y --no-install-recommends g++ python3-venv
      - if: runner.os == 'macOS'
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is the program's version
        if: github.ref_type == 'tag'
        run: grep -xF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: make dist
      - name: Run the demo from the wheel, in an empty folder
        run: |
          python3 -m venv "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/bin/pip" install --no-index target/dist/*.whl
          cd "$(mktemp -d)"
          "$RUNNER_TEMP/wheel/bin/toolyard" demo
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: target/dist/*
          if-no-files-found: error

  image:
    needs: program
    strategy:
      matrix:
        include:
          - { name: x86_64-linux, runner: ubuntu-24.04 }
          - { name: aarch64-linux, runner: ubuntu-24.04-arm }
    name: image (${{ matrix.name }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: target/dist
      - name: Build the image around the tarball's program
        run: |
          mkdir deploy/prebuilt
          tar -xzf target/dist/*.tar.gz -C deploy/prebuilt --strip-components 1
          version=$(deploy/prebuilt/toolyard --version | cut -d ' ' -f 2)
          docker build --tag "toolyard:$version" --build-arg BINARIES=prebuilt --file deploy/Dockerfile .
          docker save "toolyard:$version" | gzip >"toolyard-$version-$(uname -m)-image.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}-image
          path: toolyard-*-image.tar.gz
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: [program, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum toolyard-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes toolyard-* SHA256SUMS
