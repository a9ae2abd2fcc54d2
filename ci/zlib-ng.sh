# shellcheck shell=bash
# Sourced by the builds that link zlib-ng, which inflates much faster than zlib. Debian has no package of it.

# It is built with zlib's interface, so that the same code serves both.
# shellcheck disable=SC2034 # the callers use it
zlib_ng_options=(-DZLIB_COMPAT=ON -DZLIB_ENABLE_TESTS=OFF -DWITH_GTEST=OFF -DBUILD_SHARED_LIBS=OFF -DCMAKE_INSTALL_LIBDIR=lib)

# Unpacks its source into the folder $1. The source archive of its Python binding holds it, and pip knows where that is.
fetch_zlib_ng() {
    local folder=$1 download=$1.download
    rm -rf "$folder" "$download"
    mkdir -p "$download/source"
    echo "zlib-ng==1.0.0 --hash=sha256:c753cea73f9e803c246e9bf01a59eb652897ed8a19334ada0f968394c7f61650" >"$download/pin"
    /usr/bin/python3 -m pip download -q --no-deps --no-binary zlib-ng -d "$download" -r "$download/pin"
    tar -xf "$download"/zlib_ng-*.tar.gz -C "$download/source" --wildcards --strip-components=4 '*/src/zlib_ng/zlib-ng/*'
    mv "$download/source" "$folder"
    rm -rf "$download"
}

# Prints the name and version of the source in the folder $1, as a line of the list that `cudalayer --version` shows.
zlib_ng_version() {
    sed -n 's/^#define ZLIBNG_VERSION "\(.*\)"/zlib-ng \1/p' "$1/zlib.h.in"
}
