"""JCuda's own released jars, which Maven fetches."""

import shutil

import pytest
from support import real
from support.libraries import driver
from support.system import KEPT, PROGRAMS, ROOT, run

pytestmark = pytest.mark.full
ARTIFACTS = ("jcuda", "jcublas", "jcufft", "jcusparse", "jcusolver", "jcurand", "jcudnn")


def jars(version):
    folder = KEPT / f"jcuda-{version}"
    dependencies = "".join(
        f"<dependency><groupId>org.jcuda</groupId><artifactId>{name}</artifactId><version>{version}</version>"
        f"{more}<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions></dependency>"
        for artifact in ARTIFACTS
        for name, more in ((artifact, ""), (f"{artifact}-natives", "<classifier>linux-x86_64</classifier>"))
    )
    folder.mkdir(exist_ok=True)
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )
    run("mvn", "-B", "-q", "dependency:copy-dependencies", cwd=folder)
    return folder / "target/dependency"


@pytest.mark.parametrize(("version", "cudnn"), [("12.6.0", "905"), ("11.8.0", "89")])
def test_the_natives_load_and_compile(real_tool, podman, tools_base, cc, tmp_path, version, cudnn):
    planned = real_tool.json("plan", "--for", f"jcuda=={version}", "--base=scratch")[0]
    components = [layer["name"].split()[0] for layer in planned["layers"] if layer["why"]]
    real.fetch(planned["cuda"].rpartition(".")[0], ",".join(components))
    real_tool("build", "--for", f"jcuda=={version}", "--base", tools_base, "-o", "image")
    image = podman.pull_layout(real_tool.cwd / "image")
    driver(cc)
    mounts = [f"-v{tmp_path}/libcuda.so.1:/usr/local/nvidia/lib64/libcuda.so.1:ro", "--read-only", "--tmpfs=/tmp:exec"]
    out = podman.run(
        *mounts,
        f"-v{jars(version)}:/jars",
        f"-v{PROGRAMS}/jni:/src",
        image,
        "java",
        "-cp",
        "/jars/*",
        "/src/Natives.java",
    )
    assert out == f"cudnn {cudnn}\ncompiled: true\n"

    if version == "12.6.0":
        example = shutil.copytree(ROOT / "examples/java", tmp_path / "java")
        run("mvn", "-B", "-q", "package", "dependency:copy-dependencies", cwd=example)
        podman("build", "--build-arg", f"BASE={image}", "-t", "example", example)
        # The stand-in is no driver that the runtime can use, and only JCuda's native code can say so.
        assert (
            "jcuda.CudaException: cudaError"
            in podman.attempt("run", "--rm", "--network=none", *mounts, "example").stderr
        )
    podman.clear()
    shutil.rmtree(real_tool.cwd.parent)
