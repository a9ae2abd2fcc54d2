# shellcheck shell=bash
# Sourced from the repository's root: puts the tools that apt lacks on PATH, installing them under build/.

python_tools() {
    if ! cmp -s tests/requirements.txt build/venv/requirements.txt; then
        /usr/bin/python3 -m venv build/venv
        build/venv/bin/pip install -q -r tests/requirements.txt
        cp tests/requirements.txt build/venv
    fi
    PATH=$PWD/build/venv/bin:$PATH
}

conda_tools() {
    [ -x build/conda/bin/docker-buildx ] ||
        micromamba create -y -q -p build/conda -c conda-forge actionlint cosign crane etcd gradle oras powershell \
            docker-buildx=0.17 kubernetes-{client,node,server}=1.34
    PATH=$PATH:$PWD/build/conda/bin
}
