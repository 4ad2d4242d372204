# On a tag: build each platform, rebuild them all independently, then sign, publish and attach.
# It needs the secrets COSIGN_KEY and COSIGN_PASSWORD, in the environment "release".
# Every job builds with the Go that the lock pins, fetched through the module proxy.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  TAG: ${{ github.ref_name }}
  SCHEDFORGE_REQUIREMENT: ${{ vars.SCHEDFORGE_REQUIREMENT }}

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        arch: [amd64, arm64] # the recipe's platforms
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ~/.cache/schedforge
          key: build-${{ matrix.arch }}-${{ hashFiles('lockfiles/schedforge.lock') }}
      - name: Install bubblewrap, whose build cache is a folder that can be saved
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: ./nox -s build -- --platform "linux/$ARCH" --suffix "$TAG"
        env:
          ARCH: ${{ matrix.arch }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist-${{ matrix.arch }}
          path: dist/

  rebuild:
    # In Docker and with no cache: this job is the proof that the others' caches changed nothing.
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {pattern: dist-*, path: build/jobs}
      - run: ./nox -s build -- --merge build/jobs/*
      - run: ./nox -s verify -- --rebuild --suffix "$TAG"

  release:
    needs: rebuild
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {pattern: dist-*, path: build/jobs}
      - name: Install qemu, so that every platform's binary is run
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends qemu-user
      - run: ./nox -s build -- --merge build/jobs/*
      - run: ./nox -s release -- --suffix "$TAG" --key env://COSIGN_KEY
        env:
          COSIGN_KEY: ${{ secrets.COSIGN_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
      - name: Log in
        run: echo "$TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
        env:
          TOKEN: ${{ github.token }}
      - run: ./nox -s publish -- --repository "${REPOSITORY,,}"
        env:
          REPOSITORY: ghcr.io/${{ github.repository }}
      - name: Attach
        run: gh release create "$TAG" --verify-tag --generate-notes release/*
        env:
          GH_TOKEN: ${{ github.token }}
