"""Made-up wheels of the same shape as NVIDIA's, for the cases that need many builds or a faulty wheel."""

import random
import warnings
import zipfile

from .servers import sha256_of

TAGS = {"linux-amd64": "manylinux_2_27_x86_64", "linux-arm64": "manylinux_2_27_aarch64", "windows-amd64": "win_amd64"}
TOOLKIT = "12.1"
# Each component's project, version, library and its size.
COMPONENTS = {
    "runtime": ("nvidia-cuda-runtime-cu12", "12.1.55", "cudart", 20_000),
    "nvrtc": ("nvidia-cuda-nvrtc-cu12", "12.1.55", "nvrtc", 50_000),
    "cublas": ("nvidia-cublas-cu12", "12.1.0.26", "cublas", 700_000),
    "cudnn": ("nvidia-cudnn-cu12", "9.1.0.70", "cudnn", 6_000_000),
    "nccl": ("nvidia-nccl-cu12", "2.18.1", "nccl", 30_000),
}
LINUX = "platform_system == 'Linux' and platform_machine == 'x86_64'"
# What the framework blaze 1.0 brings, and a project that needs it.
OLD = {"runtime": "12.1.55", "nvrtc": "12.1.55", "cublas": "12.1.0.26", "cudnn": "9.2.0.82"}
PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["vision==1.0"]\n'


def write_wheel(folder, project, version, files, requires=(), tag="any"):
    stem = f"{project.replace('-', '_')}-{version}"
    extras = {need.split("extra == ")[1].split("'")[1] for need in requires if "extra == " in need}
    metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
    metadata += "".join(f"Provides-Extra: {extra}\n" for extra in sorted(extras))
    metadata += "".join(f"Requires-Dist: {need}\n" for need in requires)
    info = {"METADATA": metadata, "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-{tag}\n"}
    info |= {"License.txt": "Toy License Agreement", "RECORD": ""}
    path = folder / f"{stem}-py3-none-{tag}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel, warnings.catch_warnings(action="ignore"):
        members = files.items() if isinstance(files, dict) else files
        for name, content in [*members, *((f"{stem}.dist-info/{name}", text) for name, text in info.items())]:
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return path


def write_component(folder, name, version=None, platform="linux-amd64", extra=None):
    project, usual, library, size = COMPONENTS[name]
    version = version or usual
    content = random.Random(f"{name}{version}{platform}").randbytes(size)
    major = version.split(".")[0]
    binary = f"bin/{library}64_{major}.dll" if "windows" in platform else f"lib/lib{library}.so.{major}"
    files = {"__init__.py": "", f"include/{library}.h": f"// {version}\n", binary: content}
    files = {f"nvidia/{name}/{path}": content for path, content in files.items()} | (extra or {})
    return write_wheel(folder, project, version, files, tag=TAGS[platform])


def write_toolkit(specs, wheels):
    """`wheels` maps a component to its files by platform."""
    text = f'release = "{TOOLKIT}.1"\ncreated = "2023-04-01T00:00:00Z"\n'
    for name, platforms in wheels.items():
        text += f"[pins.{name}]\n"
        for platform, wheel in platforms.items():
            text += f'{platform} = {{ file = "{wheel.name}", sha256 = "{sha256_of(wheel)}" }}\n'
    (specs / "toolkits").mkdir(parents=True, exist_ok=True)
    (specs / f"toolkits/{TOOLKIT}.toml").write_text(text)


def write_all(folder, specs):
    wheels = {name: {p: write_component(folder, name, platform=p) for p in TAGS} for name in COMPONENTS}
    del wheels["nccl"]["windows-amd64"]
    write_toolkit(specs, wheels)
    for version in ("9.10.2.21", "9.2.0.82"):
        write_component(folder, "cudnn", version)


def write_frameworks(folder):
    def write(name, version, *needs):
        write_wheel(folder, name, version, {f"{name}.py": ""}, needs)

    runtime = f"nvidia-cuda-runtime-cu12==12.1.55; {LINUX}"
    write("blaze", "1.0", runtime, f"nvidia-cudnn-cu12==9.2.0.82; {LINUX}", "helper")
    write("blaze", "2.0", runtime, f"nvidia-cudnn-cu12==9.10.2.21; {LINUX}")
    write("helper", "1.0")
    write("stale", "1.0", "blaze==0.5")
    write("vision", "1.0", "blaze==1.0")
    write("vision", "2.0", "blaze==2.0")
    write("audio", "1.0", "blaze==1.0")
    write("audio", "2.0", "blaze==2.0")
    write("flex", "1.0", "flex-plugin[with-cuda]; extra == 'cuda12'")
    write("lax", "1.0", "lax-cuda[with-cuda]; extra == 'cuda'", "lax-cuda; extra == 'local'")
    write("flex-plugin", "1.0", "nvidia-cudnn-cu12>=9.1,<10; extra == 'with_cuda'", "nvidia-odd; extra == 'with_cuda'")
    write("meta", "1.0", "cuda-toolkit[cudart]==12.*")
    write("next", "1.0", "nvidia-cuda-runtime==13.0.96")
    write("dated", "1.0", "nvidia-nccl-cu12==2.18.1; python_version < '3.12'", "nvidia-cublas-cu12")
    for release, version in (("12.1.1", "12.1.55"), ("12.4.1", "12.4.127")):
        write("cuda-toolkit", release, f"nvidia-cuda-runtime-cu12=={version}.*; extra == 'cudart'")
    write_component(folder, "runtime", "12.4.127")
