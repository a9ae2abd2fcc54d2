# Pushes a locked image to GHCR. When the lock has not changed, the push takes a second and downloads nothing.
# Set the variable CUDALAYER_GIT to the URL of cudalayer's repository.
name: cuda-image
on:
  push:
    branches: [main]
    paths: [cudalayer.toml, cudalayer.lock]
permissions:
  contents: read
  packages: write
jobs:
  push:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install cudalayer
        env:
          SOURCE: ${{ vars.CUDALAYER_GIT }}
        run: |
          git clone --depth 1 "$SOURCE" "$RUNNER_TEMP/cudalayer"
          "$RUNNER_TEMP/cudalayer/ci/packages" build
          pipx install "$RUNNER_TEMP/cudalayer"
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - name: Build and push
        run: cudalayer build --lock cudalayer.lock --push >images.txt
      - name: Verify
        run: xargs -n 1 cudalayer verify <images.txt
