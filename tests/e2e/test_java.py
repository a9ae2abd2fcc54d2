"""JCuda's own released jars, which Maven fetches."""

import re
import shutil
import zipfile

import pytest
from support import real
from support.libraries import driver
from support.system import KEPT, PROGRAMS, ROOT, run

pytestmark = pytest.mark.full
CLASSES = {
    "jcuda": "jcuda.runtime.JCuda",
    "jcublas": "jcuda.jcublas.JCublas2",
    "jcusparse": "jcuda.jcusparse.JCusparse",
    "jcufft": "jcuda.jcufft.JCufft",
    "jcusolver": "jcuda.jcusolver.JCusolver",
    "jcurand": "jcuda.jcurand.JCurand",
    "jcudnn": "jcuda.jcudnn.JCudnn",
}


def jars(version, with_classes, with_natives):
    natives = [(f"{name}-natives", "<classifier>linux-x86_64</classifier>") for name in with_natives]
    dependencies = "".join(
        f"<dependency><groupId>org.jcuda</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        f"{more}<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>"
        for name, more in [(name, "") for name in with_classes] + natives
    )
    folder = KEPT / f"jcuda-{version}"
    folder.mkdir(exist_ok=True)
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )
    run("mvn", "-B", "-q", "dependency:copy-dependencies", cwd=folder)
    return folder / "target/dependency"


@pytest.fixture
def image_for(real_tool, podman, tools_base):
    def build(version):
        planned = real_tool.json("plan", "--for", f"jcuda=={version}", "--base=scratch")[0]
        components = [layer["name"].split()[0] for layer in planned["layers"] if layer["why"]]
        real.fetch(planned["cuda"].rpartition(".")[0], ",".join(components))
        real_tool("build", "--for", f"jcuda=={version}", "--base", tools_base, "-o", "image")
        return podman.pull_layout(real_tool.cwd / "image")

    yield build
    podman.clear()
    shutil.rmtree(real_tool.cwd.parent)


@pytest.fixture
def node(cc, tmp_path):
    """The options for a read-only container with a stand-in driver."""
    driver(cc)
    return [f"-v{tmp_path}/libcuda.so.1:/usr/local/nvidia/lib64/libcuda.so.1:ro", "--read-only", "--tmpfs=/tmp:exec"]


def load_and_compile(podman, node, image, folder, artifacts):
    command = ("java", "-cp", "/jars/*", "/src/Natives.java", *(CLASSES[name] for name in artifacts))
    return podman.run(*node, f"-v{folder}:/jars", f"-v{PROGRAMS}/jni:/src", image, *command)


def test_all_seven_artifacts_of_a_release_for_cuda_11(image_for, podman, node):
    out = load_and_compile(podman, node, image_for("11.7.0"), jars("11.7.0", CLASSES, CLASSES), CLASSES)
    assert out == "cudnn 89\ncompiled: true\n"


def test_the_last_release_and_the_example(image_for, podman, node, tmp_path):
    """Not every Maven mirror has the rest of 12.6.0's jars."""
    whole, natives_only = ["jcuda", "jcublas", "jcusparse"], ["jcusolver", "jcudnn"]
    image, folder = image_for("12.6.0"), jars("12.6.0", whole, whole + natives_only)
    assert load_and_compile(podman, node, image, folder, whole) == "compiled: true\n"
    for name in natives_only:
        with zipfile.ZipFile(next(folder.glob(f"{name}-natives-*.jar"))) as jar:
            native = jar.extract(next(path for path in jar.namelist() if path.endswith(".so")), tmp_path)
        linked = podman.run(*node, f"-v{native}:/native.so", image, "sh", "-c", "ldd -r /native.so 2>&1")
        assert f"/usr/local/cuda/lib64/lib{name.removeprefix('j')}.so" in linked
        assert not re.search("not found|undefined symbol", linked)

    example = shutil.copytree(ROOT / "examples/java", tmp_path / "java")
    run("mvn", "-B", "-q", "package", "dependency:copy-dependencies", cwd=example)
    podman("build", "--build-arg", f"BASE={image}", "-t", "example", example)
    # The stand-in is no driver that the runtime can use, and only JCuda's native code can say so.
    assert "jcuda.CudaException: cudaError" in podman.attempt("run", "--rm", "--network=none", *node, "example").stderr
