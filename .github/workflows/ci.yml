# Runs the tests on every change. A tag such as v0.2.0 also gets a release with the files of ci/release.
name: ci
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
    container:
      image: debian:12
      # The tests start Docker and Podman, whose stores cannot lie on the container's own overlay.
      options: --privileged --volume /var/tmp
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: docker run --rm --volume "$PWD:/source" debian:12 sh -c 'apt-get update -qq && /source/ci/release'
      - run: gh release create "$GITHUB_REF_NAME" dist/* --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
