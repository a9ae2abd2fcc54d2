"""A real Docker's COPY is the oracle for where --copy puts things."""

import io
import random
import shutil
import subprocess
import tarfile

import pytest
from support.images import tar_of, toy_base, write_layout

# Inside a copied folder, we keep a link to a folder and a folder's mode where Docker does not. test_placement.py has
# those cases, so here only a destination names such a link or folder.
FOLDERS, FILES, LINKS, SPECIAL = ["a", "b", "c d"], ["f", "g", "é"], ["k", "l"], ["open", "own"]
IN_THE_MINIMAL_BASE = "bin lib sbin tmp var/tmp var/run root home/nonroot etc usr/local/bin etc/passwd bin/ls".split()
IN_THE_TOOLKIT = ["usr/local/cuda", "usr/local/cuda/lib", "usr/local/cuda/include", "usr/local/cuda/lib/libcudart.so"]


def random_base(dice, folder):
    """Its options, and paths in it that a copy may aim at."""
    entries, folders = {}, [""]
    for _ in range(14):
        parent, name = dice.choice(folders), dice.choice(FOLDERS + SPECIAL)
        entries[parent + name] = {"open": (1, 0o1777, 0, 0), "own": (1, 0o750, 1000, 44)}.get(name, 0o755)
        folders.append(f"{parent}{name}/")
    for _ in range(8):
        entries[dice.choice(folders) + dice.choice(FILES)] = (b"old", dice.choice([0o600, 0o644, 0o755]), 7, 7)
    for _ in range(8):
        parent, target = dice.choice(folders), dice.choice([*entries, "nowhere", "nowhere/deeper"])
        entries[parent + dice.choice(LINKS)] = dice.choice(["/", "../" * parent.count("/")]) + target
    hidden = dice.choice([path for path in entries if path.rpartition("/")[2] in FILES])
    whiteout = "/.wh.".join(f"./{hidden}".rsplit("/", 1))
    above = {path: entry for path, entry in entries.items() if hidden.startswith(path + "/")}
    write_layout(folder, [toy_base(more=dict(sorted(entries.items()))), tar_of(above | {whiteout: b""})])
    return ["--base", f"oci:{folder}"], list(entries)


def write_file(dice, path):
    path.write_bytes(dice.randbytes(8))
    path.chmod(dice.choice([0o644, 0o755]))


def write_folder(dice, folder, depth=0):
    folder.mkdir()
    folder.chmod(0o755)
    for name in dice.sample(FILES + FOLDERS, dice.randint(0 if depth else 1, 3)):
        # Now and then a name is of the other kind, so that a file and a folder meet.
        is_folder = (name in FOLDERS) != (dice.random() < 0.04)
        if is_folder and depth < 2:
            write_folder(dice, folder / name, depth + 1)
        elif not is_folder:
            write_file(dice, folder / name)
    if any(folder.iterdir()) and dice.random() < 0.4:
        (folder / dice.choice(LINKS)).symlink_to(dice.choice(sorted(path.name for path in folder.iterdir())))


def random_copies(dice, context, known):
    copies = []
    for number in range(dice.randint(2, 5)):
        (context / str(number)).mkdir()
        source = f"{number}/{dice.choice(FILES)}"
        (write_file if dice.random() < 0.55 else write_folder)(dice, context / source)
        start = dice.choice([*known, *(destination for _, destination in copies), "new"]).strip("/")
        destination = "/".join(["", start, *dice.choices(FOLDERS + FILES + LINKS, k=dice.choice([0, 0, 0, 1, 2]))])
        copies.append((source, destination + dice.choice(["", "", "/"])))
    return copies


def files_of(docker, image):
    container = docker("create", "--network", "none", image, "none").strip()
    exported = subprocess.run(["docker", "export", container], env=docker.env, capture_output=True, check=True).stdout
    docker("rm", container)
    with tarfile.open(fileobj=io.BytesIO(exported)) as tar:
        content = {each.name: tar.extractfile(each).read() if each.isfile() else each.linkname for each in tar}
        return {each.name: (each.type, oct(each.mode), each.uid, each.gid, content[each.name]) for each in tar}


def docker_builds(docker, context, base, copies, image):
    (context / "Dockerfile").write_text(f"FROM {base}\n" + "".join(f'COPY ["{s}", "{d}"]\n' for s, d in copies))
    command = ["docker", "build", "-q", "-t", image, context]
    done = subprocess.run(command, env=docker.env | {"DOCKER_BUILDKIT": "1"}, capture_output=True, check=False)
    return done.returncode == 0


def compare_with_docker(tool, docker, seed):
    dice = random.Random(seed)
    base, known = ([], IN_THE_MINIMAL_BASE) if seed % 3 == 0 else random_base(dice, tool.cwd / "../base")
    image = ["12.1", "-c", "runtime", *base]
    plain, ours, dockers = (f"127.0.0.1:9/{name}:{seed}" for name in ("plain", "ours", "dockers"))
    tool("build", *image, "--load", "-t", plain, env=docker.env)

    def options(copies):
        return [f"--copy={source}:{destination}" for source, destination in copies]

    # Each copy that Docker refuses must be refused, and the others make up the image.
    copies = []
    for copy in random_copies(dice, tool.cwd, known + IN_THE_TOOLKIT):
        if docker_builds(docker, tool.cwd, plain, [*copies, copy], dockers):
            copies.append(copy)
        else:
            assert f"--copy {copy[0]}" in tool.refuses("build", *image, *options([*copies, copy]), "-o", "../no")
    warm = tool.digest(*image, *options(copies), "--load", "-t", ours, env=docker.env)
    assert files_of(docker, ours) == files_of(docker, dockers if copies else plain), copies

    tool("lock", *image, *options(copies), "-o", "../a.lock")
    for words in ([*image, *options(copies)], ["--lock", "../a.lock"]):
        shutil.rmtree(tool.cache)
        assert tool.digest(*words, "-o", "../out") == warm


@pytest.mark.parametrize("seed", range(9))
def test_seeded_copies_land_where_dockers_do(tool, docker, seed):
    compare_with_docker(tool, docker, seed)


@pytest.mark.full
@pytest.mark.soak
@pytest.mark.parametrize("seed", range(9, 150))
def test_more_seeded_copies_land_where_dockers_do(tool, docker, seed):
    compare_with_docker(tool, docker, seed)
    docker.clear()
