"""Breaks small images at random, and compares `verify` with really loading in a container."""

import random
import shutil
import tarfile
from types import SimpleNamespace

import pytest
from support import real
from support.images import Layout
from support.libraries import LIB, Compiler, cudart
from support.servers import Index
from support.system import PROGRAMS
from support.tool import Tool

APP, PLUGIN = "opt/app/bin/app", "opt/plugins/plugin.so"
ENGINE, HELPER, RUNTIME = "opt/app/lib/libengine.so", "opt/app/private/libhelper.so.1", LIB + "libcudart.so.12"
SYSTEM = "usr/lib/x86_64-linux-gnu/"
LIBRARIES = [ENGINE, HELPER, RUNTIME, SYSTEM + "libc.so.6", SYSTEM + "libdl.so.2", SYSTEM + "ld-linux-x86-64.so.2"]
OTHER_FILES = ["etc/ld.so.cache", SYSTEM + "libz.so.1", LIB + "libcudart.so", "lib64", "lib"]
FOLDERS = ["opt", "opt/app", "opt/app/lib", "opt/app/private", "opt/plugins", "usr/local/cuda", LIB[:-1], "etc"]
ELSEWHERE = ["srv/first", "srv/second", "usr/lib", "usr/lib64", SYSTEM[:-1], "opt/app/lib", "usr/local/nvidia/lib64"]
TRY = """#include <dlfcn.h>
#include <stdio.h>
int main(int n, char** words) { return dlopen(words[1], RTLD_NOW) ? 0 : puts(dlerror()); }"""


def compile_application(cc):
    """The files of a healthy one, and for each of its libraries some that cannot stand in for it."""

    def versioned(soname, version, function):
        (cc.folder / "map").write_text(f"{version} {{ global: *; }};")
        return cc(f"int {function}(void) {{ return 0; }}", soname, "-Wl,--version-script=map")

    unfit = {
        HELPER: [versioned("libhelper.so.1", "HELPER_0", "help"), versioned("libhelper.so.1", "HELPER_1", "other")],
        RUNTIME: [versioned("libcudart.so.12", "libcudart.so.12", "other")],
        ENGINE: [cc("int other(void) { return 0; }", "libengine.so")],
    }
    (cc.folder / "libcudart.so.12").write_bytes(cudart())
    files = {HELPER: versioned("libhelper.so.1", "HELPER_1", "help")}
    uses = "int help(void), cudaGetLastError(void); void* kept[] = {help, cudaGetLastError}; int go(void) { return 0; }"
    linked = ("./libhelper.so.1", "./libcudart.so.12")
    files[PLUGIN] = cc(uses, "plugin.so", *linked, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../app/private")
    # The engine has no path of its own, and finds its helper by the program's.
    files[ENGINE] = cc(uses, "libengine.so", *linked)
    rpath = "-Wl,-z,now,--disable-new-dtags,-rpath,$ORIGIN/../lib:/opt/app/private,-rpath-link,."
    files[APP] = cc.program("int go(void); int main(void) { return go(); }", "app", "./libengine.so", rpath)
    return files, unfit


@pytest.fixture(scope="module")
def healthy(tmp_path_factory, debian):
    folder = tmp_path_factory.mktemp("healthy")
    real.fetch("12.8", "runtime")
    with Index(real.WHEELS, debian / "mirror") as index:
        tool = Tool(folder, CUDALAYER_SPECS=debian, CUDALAYER_DEBIAN_MIRROR=index.url)
        tool("build", "12.8", "-c", "runtime", "--index-url", index.simple, "-o", "out")
    cc = Compiler(folder)
    files, unfit = compile_application(cc)
    image = Layout(Layout(tool.cwd / "out").child(folder / "image", files, Cmd=["/" + APP]))
    contents = {}
    for layer in image.layers:
        with tarfile.open(image.path(layer)) as tar:
            wanted = (m for m in tar if m.name in [APP, PLUGIN, *LIBRARIES, *OTHER_FILES] and m.isfile())
            contents |= {member.name: tar.extractfile(member).read() for member in wanted}
    cc.program(TRY, "try")
    cc.program((PROGRAMS / "each.c").read_text(), "each", "-static")
    mounts = [f"-v{folder}/{name}:/{name}:ro" for name in ("try", "each")]
    foreign = cudart(platform="linux-arm64")
    return SimpleNamespace(image=image, contents=contents, unfit=unfit, mounts=mounts, foreign=foreign)


class Breaker:
    """Each step changes the entries of one more layer, or the config. The program and the plug-in stay where they are,
    since nothing in an image could tell that they were wanted."""

    def __init__(self, dice, healthy):
        self.dice, self.healthy = dice, healthy
        self.entries, self.env, self.settings, self.steps = {}, {}, {}, []
        steps = (
            self.remove,
            self.move,
            self.replace,
            self.shadow,
            self.set_mode,
            self.link,
            self.set_user,
            self.set_path,
        )
        for step in dice.choices(steps, weights=(1, 2, 1, 3, 4, 2, 3, 3), k=dice.randint(1, 4)):
            self.steps.append((step.__name__, step()))

    def hide(self, path):
        folder, _, name = path.rpartition("/")
        self.entries[f"{folder}/.wh.{name}".lstrip("/")] = b""

    def put_elsewhere(self, path, content):
        folder = self.dice.choice(ELSEWHERE)
        self.entries[f"{folder}/{path.rpartition('/')[2]}"] = content
        if self.dice.random() < 0.6:
            self.env["LD_LIBRARY_PATH"] = f"/{folder}:" + self.env.get("LD_LIBRARY_PATH", "/usr/local/nvidia/lib64")
        return folder

    def stand_in(self, path):
        whole = self.healthy.contents[path]
        junk = [whole[:500], whole[: len(whole) // 3], b"", b"INPUT(libc.so.6)" * 9, self.healthy.foreign, 0o755]
        choices = [*junk, self.healthy.contents[APP], whole, whole, *self.healthy.unfit.get(path, []) * 2]
        number = self.dice.randrange(len(choices))
        return number, choices[number]

    def remove(self):
        path = self.dice.choice([*LIBRARIES, *OTHER_FILES, "opt/app/private", "opt/app/lib/.wh..opq"])
        self.hide(path)
        return path

    def move(self):
        path = self.dice.choice(LIBRARIES[:-1])
        self.hide(path)
        return path, self.put_elsewhere(path, self.healthy.contents[path])

    def replace(self):
        path = self.dice.choice(LIBRARIES[:-1])
        number, self.entries[path] = self.stand_in(path)
        return path, number

    def shadow(self):
        path = self.dice.choice(LIBRARIES[:-1])
        number, content = self.stand_in(path)
        return path, number, self.put_elsewhere(path, content)

    def set_mode(self):
        path = self.dice.choice([*self.healthy.contents, *FOLDERS])
        mode = self.dice.choice([0o700, 0o750, 0o711, 0o744, 0o644, 0o640, 0o600, 0o705, 0o070, 0])
        rights = (mode, self.dice.choice([0, 0, 65532, 1000]), self.dice.choice([0, 65532, 50]))
        self.entries[path] = (self.healthy.contents.get(path, mode), *rights)
        if self.dice.random() < 0.7:
            self.set_user()
        return path, oct(mode), rights[1:]

    def link(self):
        path = self.dice.choice(LIBRARIES)
        name = path.rpartition("/")[2]
        self.entries[f"store/{name}.real"] = self.healthy.contents[path]
        target = self.dice.choice(
            [f"/store/{name}.real", "../" * path.count("/") + f"store/{name}.real", "/nowhere", name]
        )
        if self.dice.random() < 0.3:
            return path, target, self.put_elsewhere(path, target)
        self.entries[path] = target
        return path, target

    def set_user(self):
        self.settings["User"] = self.dice.choice(
            ["nonroot", "65532", "1000", "1000:50", "nonroot:root", "root", "0:50"]
        )

    def set_path(self):
        folders = [f"/{folder}" for folder in self.dice.sample([*ELSEWHERE, LIB, "opt/app/private"], 2)]
        self.settings["WorkingDir"] = "/srv/first"
        self.entries.setdefault("srv/first", 0o755)
        name, value = self.dice.choice(
            [("LD_LIBRARY_PATH", value) for value in (":".join(folders), folders[0] + ":", "../second", None)]
            + [("LD_PRELOAD", "/" + HELPER), ("LD_PRELOAD", "/nowhere.so")]
        )
        self.env[name] = value or ""

    def layer(self):
        """A path that was written is not hidden too, and nothing lies below what is no folder."""
        hidden = {path.replace(".wh.", "") for path in self.entries if ".wh." in path and not path.endswith("opq")}
        kept = {p: e for p, e in self.entries.items() if not any(f"{p}/".startswith(f"{gone}/") for gone in hidden)}
        return dict(sorted(kept.items()))


@pytest.mark.parametrize(
    "seeds", [range(30), pytest.param(range(30, 330), marks=[pytest.mark.full, pytest.mark.soak])], ids=str
)
def test_verify_is_never_wrong(tool, healthy, podman, tmp_path, seeds):
    wrong, loaded = [], 0
    for seed in seeds:
        breaker = Breaker(random.Random(seed), healthy)
        image = healthy.image.child(tmp_path / "broken", breaker.layer(), breaker.env, **breaker.settings)
        commands = ["/" + APP, *(f"/try {name}" for name in ("/" + PLUGIN, "libcudart.so.12", "libcudart.so"))]
        truth = podman.attempt(
            "run", "--rm", "--network=none", *healthy.mounts, podman.pull_layout(image), "/each", *commands
        )
        assert truth.returncode in (0, 1), (seed, truth.stderr)
        said = tool.start("verify", f"oci:{image}").communicate()[0]
        loaded += truth.returncode == 0
        if ("CUDA will load" if truth.returncode == 0 else "CUDA will not load") not in said:
            wrong.append(
                f"{seed}: {breaker.steps} {breaker.env} {breaker.settings}\n{truth.stdout}{truth.stderr}{said}"
            )
        shutil.rmtree(image)
    print(f"{loaded} of {len(seeds)} images loaded")
    assert not wrong, "\n".join(wrong)
    assert len(seeds) / 5 < loaded < len(seeds) * 4 / 5
