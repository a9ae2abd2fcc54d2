"""The ways to get CUDA into a registry, as bash. They are given:

INDEX, IMAGE    the index's root, and the tag to push
BASE            a Debian with Python, which the registry and Docker hold already
COMPONENTS      for cudalayer
PINS, WHEELS    NAME==VERSION; and lines of a wheel's file name and hash, the largest first
"""

CUDALAYER = 'cudalayer build 12.8 --components "$COMPONENTS" --no-deps --push -t "$IMAGE" --cache-dir cache'
CUDALAYER += ' --index-url "$INDEX/simple" --debian-mirror "$INDEX"'

METHODS = {
    "plain relay": r"""
        relay() {
            place=$(curl -fsS -X POST -o /dev/null -w '%header{location}' "http://${IMAGE%%/*}/v2/relay/blobs/uploads/")
            curl -fsS "$INDEX/files/$1" | curl -fsS -H Expect: -T - "$place&digest=sha256:$2"
        }
        export -f relay
        xargs -P 4 -L 1 bash -eo pipefail -c 'relay "$@"' relay <<<"$WHEELS"
    """,
    "cudalayer": CUDALAYER,
    "cudalayer --repack": CUDALAYER + " --repack",
    "cudalayer, zstd": CUDALAYER + " --compression zstd",
    "zstd script": r"""
        pack() {
            curl -fsS -o "$2.whl" "$INDEX/files/$1"
            unzip -q "$2.whl" -d "$2" -x '*.alt.so*' 2>/dev/null
            rm "$2.whl"
            tar -C "$2" -c . | zstd -q -3 -T0 -o "$2.zst"
            rm -r "$2"
        }
        export -f pack
        xargs -P 4 -L 1 bash -eo pipefail -c 'pack "$@"' pack <<<"$WHEELS"
        crane append -b "$BASE" -t "$IMAGE" $(printf -- '-f %s ' *.zst)
    """,
    "uv and crane": r"""
        uv pip install -q --no-deps --cache-dir cache --index-url "$INDEX/simple" --target root/cuda $PINS
        tar -C root -c . | crane append -b "$BASE" -t "$IMAGE" -f -
    """,
    "Docker and pip": r"""
        printf 'FROM %s\nRUN pip install --no-cache-dir --no-compile --no-deps --break-system-packages -i %s %s\n' \
            "$BASE" "$INDEX/simple" "$PINS" | DOCKER_BUILDKIT=1 docker build -q --network host -t "$IMAGE" -
        docker push -q "$IMAGE"
    """,
}


def turns(methods: list[str], runs: int) -> list[str]:
    """The methods alternate, so that a slow minute of the machine falls on all. Docker's runs once."""
    quick = [name for name in methods if not name.startswith("Docker")]
    return quick * runs + [name for name in methods if name not in quick]
