import fnmatch
import itertools
import shutil
import tomllib

import pytest
from support import real, toy
from support.engines import Engine
from support.files import Project
from support.images import Layout, toy_base, write_layout
from support.libraries import Compiler
from support.registry import Certificates, Registry, push_layout
from support.servers import Front, Index
from support.system import PROGRAMS, ROOT, run
from support.tool import BINARY, Tool

repositories = itertools.count()


def pytest_collection_modifyitems(items):
    if BINARY.endswith(".exe"):
        reasons = tomllib.loads((ROOT / "tests/e2e/not_under_wine.toml").read_text())
        globs = [f"*/{glob}*" for listed in reasons.values() for glob in listed]
        items[:] = [item for item in items if not any(fnmatch.fnmatch(item.nodeid, glob) for glob in globs)]
    for item in items:
        if {"podman", "docker", "engine", "python_base", "tools_base"} & set(item.fixturenames):
            item.add_marker("engine")


@pytest.fixture(scope="session")
def debian():
    return real.debian()


@pytest.fixture(scope="session")
def toys(tmp_path_factory, debian):
    folder = tmp_path_factory.mktemp("toys")
    toy.write_all(folder / "wheels", folder / "specs")
    shutil.copy(debian / "minimal.toml", folder / "specs")
    return folder


@pytest.fixture
def index(tmp_path, toys, debian):
    """Serves the test's own wheels, the toy toolkit's and Debian's packages."""
    with Index(tmp_path / "wheels", toys / "wheels", debian / "mirror") as server:
        yield server


@pytest.fixture
def tool(tmp_path, toys, index):
    """cudalayer, with the toy toolkit 12.1 beside the shipped ones."""
    specs = shutil.copytree(toys / "specs", tmp_path / "specs")
    return Tool(tmp_path, CUDALAYER_INDEX_URL=index.simple, CUDALAYER_DEBIAN_MIRROR=index.url, CUDALAYER_SPECS=specs)


@pytest.fixture
def app(tool, tmp_path):
    """A project with no dependency, in the tool's folder."""
    return Project(tool, tmp_path / "base")


@pytest.fixture
def frameworks(tmp_path):
    toy.write_frameworks(tmp_path / "wheels")


@pytest.fixture
def real_index(debian):
    with Index(real.WHEELS, debian / "mirror") as server:
        yield server


@pytest.fixture
def real_tool(tmp_path, real_index, debian):
    """cudalayer on NVIDIA's wheels. Where Debian has superseded a shipped pin, today's packages stand in."""
    tool = Tool(tmp_path / "real", CUDALAYER_INDEX_URL=real_index.simple, CUDALAYER_DEBIAN_MIRROR=real_index.url)
    shipped, today = ((folder / "minimal.toml").read_text().partition("[[")[2] for folder in (ROOT / "specs", debian))
    if shipped != today:
        tool.env["CUDALAYER_SPECS"] = debian
    return tool


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    with Registry(folder) as server:
        yield server
    shutil.rmtree(folder)


@pytest.fixture
def repo():
    return f"team/r{next(repositories)}"


@pytest.fixture
def front(registry):
    with Front(registry.host) as server:
        yield server


@pytest.fixture
def base(tmp_path, registry, front):
    """A toy base image behind the front."""
    write_layout(tmp_path / "base", [toy_base()])
    push_layout(tmp_path / "base", f"{registry.host}/os/base:1")
    return f"{front.host}/os/base:1"


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def podman():
    with Engine("podman") as engine:
        yield engine


@pytest.fixture(scope="module")
def docker():
    with Engine("docker") as engine:
        yield engine


@pytest.fixture(params=["podman", "docker"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def python_base():
    return f"oci:{real.base('python')}"


@pytest.fixture(scope="session")
def tools_base():
    return f"oci:{real.base('tools')}"


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    """The options that mount programs/probe.c at /probe."""
    program = tmp_path_factory.mktemp("probe") / "probe"
    run("cc", "-Wall", "-Werror", "-o", program, PROGRAMS / "probe.c")
    return ["-v", f"{program}:/probe:ro"]


@pytest.fixture(scope="session")
def good(tmp_path_factory, debian):
    """A small image from real wheels."""
    real.fetch("12.8", "runtime,nvrtc,nvjitlink")
    with Index(real.WHEELS, debian / "mirror") as index:
        tool = Tool(tmp_path_factory.mktemp("good"), CUDALAYER_SPECS=debian, CUDALAYER_DEBIAN_MIRROR=index.url)
        tool("build", "12.8", "-c", "runtime,nvrtc,nvjitlink", "--index-url", index.simple, "-o", "out")
    return Layout(tool.cwd / "out")


@pytest.fixture
def cc(tmp_path):
    return Compiler(tmp_path)
