"""--for FILE: requirements files, locks and wheels."""

import sys

import pytest
from support import toy
from support.servers import Index, sha256_of
from support.system import respellings, run
from support.toy import OLD, PROJECT

pytestmark = pytest.mark.usefixtures("frameworks")


def files(toys, sha256=None):
    """The four kinds of file, each locking cuDNN for this platform and NCCL for another."""
    wheel = toys / "wheels/nvidia_cudnn_cu12-9.2.0.82-py3-none-manylinux_2_27_x86_64.whl"
    sha256 = sha256 or sha256_of(wheel)
    cudnn, nccl = 'name = "nvidia-cudnn-cu12"\nversion = "9.2.0.82"', 'name = "nvidia-nccl-cu12"\nversion = "2.18.1"'
    elsewhere = "sys_platform == 'win32'"
    return {
        "requirements.txt": f"# locked\n--prefer-binary\nnvidia-cudnn-cu12==9.2.0.82 \\\n"
        f"    --hash=sha256:{'0' * 64} \\\n    --hash=sha256:{sha256}\n    # via blaze\n-r more.txt\n",
        "more.txt": f"nvidia-nccl-cu12==2.18.1 ; {elsewhere}  # not here\n",
        "uv.lock": f'version = 1\n[[package]]\nname = "app"\nsource = {{ virtual = "." }}\ndependencies = [\n'
        f'{{ name = "nvidia-cudnn-cu12" }},\n{{ name = "nvidia-nccl-cu12", marker = "{elsewhere}" }},\n]\n'
        f'[[package]]\n{cudnn}\nwheels = [{{ url = "http://index.test/{wheel.name}", hash = "sha256:{sha256}" }}]\n'
        f"[[package]]\n{nccl}\n",
        "pylock.toml": f'lock-version = "1.0"\n[[packages]]\n{cudnn}\n[[packages.wheels]]\nname = "{wheel.name}"\n'
        f'hashes = {{ sha256 = "{sha256}" }}\n[[packages]]\n{nccl}\nmarker = "{elsewhere}"\n',
        "poetry.lock": f'[[package]]\n{cudnn}\nfiles = [{{ file = "{wheel.name}", hash = "sha256:{sha256}" }}]\n'
        f'[[package]]\n{nccl}\nmarkers = "{elsewhere}"\n[metadata]\nlock-version = "2.1"\n',
    }


@pytest.mark.parametrize("name", ["requirements.txt", "uv.lock", "pylock.toml", "poetry.lock"])
def test_a_file_reads_the_same_however_it_was_saved(tool, toys, name):
    texts = files(toys)
    tool.write("more.txt", texts["more.txt"])
    shouted = texts[name].replace("nvidia-cudnn-cu12", "NVIDIA_cuDNN.cu12")
    digests = set()
    for content in (texts[name], shouted, *respellings(texts[name])):
        tool.write(name, content)
        digests.add(tool("build", "12.1", "--for", name, "--base", "scratch", "-o", "out"))
    assert [line.split("@")[1].strip() for line in digests] == [
        tool.digest("12.1", "-c", "cudnn@9.2.0.82", "--with", "python", "--base", "scratch")
    ]
    tool.write(name, files(toys, "1" * 64)[name])
    assert "hash" in tool.fails("build", "12.1", "--for", name, "--base", "scratch")


def test_the_locks_that_uv_really_writes(tool, index):
    tool.write("pyproject.toml", PROJECT)
    env = {"PATH": tool.env["PATH"], "HOME": str(tool.home), "UV_DEFAULT_INDEX": index.simple}
    for words in ("lock", "export -o pylock.toml", "export -o requirements.txt"):
        run("uv", *words.split(), "--python", sys.executable, cwd=tool.cwd, env=env)
    assert [tool.plan("--for", name) for name in ("uv.lock", "pylock.toml", "requirements.txt")] == [OLD] * 3


def test_a_lock_notices_that_its_file_changed(tool):
    tool.write("requirements.txt", "blaze==1.0\nprivate-package\n")
    tool("lock", "--for", "requirements.txt")
    assert "what they need was not read: private-package" in tool.said
    tool.write("requirements.txt", "blaze==2.0\n")
    assert "a --for file has changed" in tool.refuses("build", "--lock", "cudalayer.lock")


def test_a_file_with_a_version_that_does_not_exist(tool):
    tool.write("job@2/requirements.txt", "blaze==1.5\nnvidia-nccl-cu12==2.18.1\n")
    assert "no wheel of blaze==1.5" in tool.refuses("plan", "--for", "job@2/requirements.txt")


def test_a_lock_notices_that_a_wheel_asks_for_other_pins(tool):
    tool.write("requirements.txt", "./app-1-py3-none-any.whl\n")
    toy.write_wheel(tool.cwd, "app", "1", {}, ["blaze==1.0"])
    tool("lock", "--for", "requirements.txt")
    toy.write_wheel(tool.cwd, "app", "1", {"edited.py": ""}, ["blaze==1.0"])
    tool("plan", "--lock", "cudalayer.lock")
    toy.write_wheel(tool.cwd, "app", "1", {}, ["blaze==2.0"])
    assert "does not fit" in tool.refuses("plan", "--lock", "cudalayer.lock")


@pytest.mark.parametrize(
    "lines",
    [
        "vision\n-c c.txt",
        "top\n-c c.txt",
        "nvidia-cudnn-cu12\nmeta\n-c c.txt",
    ],
)
def test_a_constraint_holds_however_its_package_is_reached(tool, tmp_path, lines):
    for version in ("1.0", "2.0"):
        toy.write_wheel(tmp_path / "wheels", "top", version, {}, [f"vision=={version}"])
    toy.write_component(tmp_path / "wheels", "cublas", "12.1.3.1")
    pins = "vision<2 nvidia-cudnn-cu12==9.2.0.82 nvidia-cublas-cu12==12.1.3.1 nvidia-cublas==13.0 nvidia-nccl-cu12==9"
    tool.write("c.txt", pins.replace(" ", "\n"))
    tool.write("r.txt", lines)
    assert tool.plan("--for", "r.txt") == OLD | {"cublas": "12.1.3.1"}


@pytest.mark.parametrize(
    ("name", "text", "step"),
    [
        ("Pipfile.lock", '{"_meta": {"pipfile-spec": 6}}', "pipenv requirements"),
        ("pdm.lock", '[metadata]\nlock_version = "4.5.0"\n[[package]]\nname = "a"\n', "pdm export"),
        ("environment.yaml", "name: a\n", "pip freeze"),
    ],
)
def test_another_tools_lock_gets_the_step_that_works(tool, name, text, step):
    tool.write(name, text)
    assert step in tool.refuses("plan", "--for", name)


def test_poetrys_groups_and_extras(tool):
    text = '[extras]\ngpu = ["nvidia-nccl-cu12"]\n[metadata]\nlock-version = "2.1"\n'
    for name, group, marker in (("runtime", "main", ""), ("nccl", "main", "extra == 'gpu'"), ("nvrtc", "jit", "")):
        project, version, *_ = toy.COMPONENTS[name]
        text += f'[[package]]\nname = "{project}"\nversion = "{version}"\ngroups = ["{group}"]\nmarkers = "{marker}"\n'
    tool.write("poetry.lock", text)
    assert set(tool.plan("--for", "poetry.lock")) == {"runtime", "nvrtc"}
    tool.write("pyproject.toml", "[tool.poetry.group.jit]\noptional = true\n")
    assert set(tool.plan("--for", "poetry.lock")) == {"runtime"}
    assert set(tool.plan("--for", "poetry.lock", "--extra", "GPU", "--group", "jit")) == {"runtime", "nvrtc", "nccl"}
    assert "did you mean 'gpu'" in tool.refuses("plan", "--for", "poetry.lock", "--extra", "gpus")


@pytest.mark.parametrize(
    "lines",
    [
        "-c plain.txt\n-r plain.txt",
        "-c hashed.txt\nvision",
        "-c hashed.txt\nblaze",
        "--pre\n--only-binary=:all:\n--requirem plain.txt",
        "../wheels/blaze-1.0-py3-none-any.whl ; os_name == 'posix'\n./blaze-2.0-py3-none-any.whl ; os_name == 'nt'",
        "blaze[dropped]==1.0",
    ],
)
def test_each_way_to_ask_for_a_framework(tool, tmp_path, lines):
    tool.write("plain.txt", "blaze==1.0\n")
    tool.write("hashed.txt", f"blaze==1.0 --hash=sha256:{sha256_of(tmp_path / 'wheels/blaze-1.0-py3-none-any.whl')}")
    tool.write("requirements.txt", f"{lines}\nmeta\n")
    assert tool.plan("--for", "requirements.txt") == OLD
    assert ("has no extra 'dropped'" in tool.said) == ("dropped" in lines)


def test_a_wheel_that_is_on_no_index(tool):
    toy.write_wheel(tool.cwd, "private", "1.0", {}, ["blaze==1.0"])
    assert tool.plan("--for", "private-1.0-py3-none-any.whl") == OLD


def test_what_cannot_be_read_is_named(tool):
    lines = [
        "meta",
        "-e .",
        "git+https://ada:s3cret@git.test/a",
        "https://ada:s3cret@a.test/blaze-1.0-py3-none-any.whl",
    ]
    tool.write("r.txt", "\n".join(lines))
    assert tool.plan("--for", "r.txt") == {"runtime": "12.1.55"}
    assert "was not read: r.txt:2, r.txt:3\n" in tool.said
    assert "was not read: blaze\n" in tool.said
    assert "s3cret" not in tool.said


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--requirment more.txt", "pip has no option '--requirment'"),
        ("--index_url=http://ada:s3cret@index.test/simple", "pip has no option '--index_url'"),
        ("blaze==1.0 -i http://ada:s3cret@index.test/simple", "is not a requirement"),
        ("index-url http://ada:s3cret@index.test/simple", "is not a requirement"),
        ("blaze; os_name == 'posix' -i http://ada:s3cret@index.test/simple", "is malformed"),
    ],
)
def test_a_bad_line_is_refused_without_its_password(tool, line, expected):
    tool.write("r.txt", f"meta\n{line}\n")
    said = tool.refuses("plan", "--for", "r.txt")
    assert "r.txt:2: " in said
    assert expected in said
    assert "s3cret" not in said


def test_a_uv_lock_with_two_sources_and_a_member_behind_an_extra(tool, index, tmp_path):
    toy.write_wheel(tmp_path / "cpu", "blaze", "1.0", {})
    tool.write("member/pyproject.toml", PROJECT.replace("app", "member").replace("vision==1.0", "nvidia-nccl-cu12"))
    with Index(tmp_path / "cpu") as cpu:
        # uv lists the two by their URLs, and the order must not matter.
        for elsewhere in (cpu.simple, f"http://localhost:{cpu.server.server_port}/simple"):
            tool.write(
                "pyproject.toml",
                PROJECT.replace("vision==1.0", "blaze==1.0")
                + f"""optional-dependencies.more = ["member"]
                [tool.uv]
                index = [{{ name = "cpu", url = "{elsewhere}", explicit = true }}]
                sources.blaze = [{{ index = "cpu", marker = "sys_platform == 'darwin'" }}]
                sources.member = {{ path = "member", editable = true }}
                """,
            )
            default = index.simple if "localhost" in elsewhere else index.simple.replace("127.0.0.1", "localhost")
            env = {"PATH": tool.env["PATH"], "HOME": str(tool.home), "UV_DEFAULT_INDEX": default}
            run("uv", "lock", "--python", sys.executable, cwd=tool.cwd, env=env)
            assert (tool.cwd / "uv.lock").read_text().count('[[package]]\nname = "blaze"') == 2
            assert tool.plan("--for", "uv.lock") == OLD


def test_a_pylocks_default_groups_are_installed(tool):
    text = 'lock-version = "1.0"\ndefault-groups = ["Devel"]\n'
    for name, version, group in (("cuda-runtime", "12.1.55", "devel"), ("nccl", "2.18.1", "dev")):
        text += f'[[packages]]\nname = "nvidia-{name}-cu12"\nversion = "{version}"\n'
        text += f"marker = \"'{group}' in dependency_groups\"\n"
    tool.write("pylock.toml", text)
    assert tool.plan("--for", "pylock.toml") == {"runtime": "12.1.55"}
