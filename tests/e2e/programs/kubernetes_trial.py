"""Runs the examples on a Kubernetes node. Arguments: a folder to work in, and the base with Python."""

import json
import re
import shutil
import sys
import urllib.request
from pathlib import Path

from support import real
from support.kubernetes import Node
from support.registry import Registry
from support.servers import Index
from support.system import ROOT, run
from support.tool import BINARY, Tool

EXAMPLE_REGISTRY = "registry.example.com"


def push_small_image(name, *words):
    tool("build", "12.8", "-c", "runtime", "--push", "-t", f"{registry.host}/{name}", *words)
    return f"{registry.host}/{name}"


def try_the_indexed_job():
    libraries = re.findall(r"=> (\S+)", run("ldd", BINARY))
    for path in [BINARY, *(path for path in libraries if not re.search(r"/lib(c|m|resolv)\.so", path))]:
        shutil.copy(path, tool.write("program/.keep", "").parent)
    program = f"/opt/tool/{Path(BINARY).name}"
    push_small_image("ml/cudalayer:1", "--copy=program:/opt/tool", "--entrypoint", program)

    components = ("runtime", "nvrtc", "nvjitlink")
    images = (f'[[image]]\ncomponents = "{name}"\ntags = "{registry.host}/made:{name}"\n' for name in components)
    tool("lock", tool.write("matrix/cudalayer.toml", 'cuda = "12.8"\n' + "".join(images)))
    node.kubectl("create", "configmap", "cuda-lock", f"--from-file={tool.cwd}/matrix/cudalayer.lock")
    node.kubectl("create", "secret", "generic", "push-login", "--from-literal=.dockerconfigjson={}")

    # The servers listen on the node's loopback, and the node has two cores.
    text = (ROOT / "examples/kubernetes/matrix.yaml").read_text().replace(EXAMPLE_REGISTRY, registry.host)
    job = json.loads(node.kubectl("create", "--dry-run=client", "-ojson", "-f-", input=text.replace('"2"', "100m")))
    pod = job["spec"]["template"]["spec"]
    pod["hostNetwork"] = True
    settings = {name: str(value) for name, value in tool.env.items() if name.endswith(("_URL", "_MIRROR"))}
    settings["LD_LIBRARY_PATH"] = "/opt/tool"
    pod["containers"][0]["env"] += [{"name": name, "value": value} for name, value in settings.items()]
    node.kubectl("create", "-f-", input=json.dumps(job))
    node.kubectl("wait", "job/cuda-matrix", "--for=condition=Complete", "--timeout=240s")
    for name in components:
        assert name in tool("inspect", f"{registry.host}/made:{name}")


def answer_of_the_deployment():
    node.kubectl("rollout", "status", "deployment/torch-service", "--timeout=600s")
    pods = json.loads(node.kubectl("get", "pods", "-lapp=torch-service", "-ojson"))["items"]
    (address,) = (pod["status"]["podIP"] for pod in pods if "deletionTimestamp" not in pod["metadata"])
    return json.load(urllib.request.urlopen(f"http://{address}:8000/relu?numbers=-1,2"))


def try_the_deployment(base):
    real.service(tool.cwd / "service", index)
    build = ("build", "service", "--base", base, "--push", "-t")
    tool(*build, f"{registry.host}/ml/torch-service:1")
    text = (real.SERVICE / "deployment.yaml").read_text().replace(EXAMPLE_REGISTRY, registry.host)
    node.kubectl("apply", "-f-", input=text)
    assert answer_of_the_deployment() == {"device": "cpu", "result": [0, 2]}

    source = tool.cwd / "service/src/service/__init__.py"
    source.write_text(source.read_text().replace('"result"', '"edited"'))
    (edited,) = tool.json(*build, f"{registry.host}/ml/torch-service:2")
    logged = len(registry.access_log.read_text())
    node.kubectl("set", "image", "deployment/torch-service", f"service={edited['tags'][0]}")
    assert answer_of_the_deployment() == {"device": "cpu", "edited": [0, 2]}
    pulled = set(re.findall(r"GET \S+/blobs/(\S+)", registry.access_log.read_text()[logged:]))
    moved = [layer for layer in edited["layers"] if layer["digest"] in pulled]
    assert [layer["name"] for layer in moved] == ["project", "config"]
    print(f"the rollout pulled {sum(layer['size'] for layer in moved)} bytes")


folder = Path(sys.argv[1])
node = Node(folder / "node")
with Registry(folder / "registry") as registry, Index(real.WHEELS, real.debian() / "mirror") as index:
    tool = Tool(
        folder, CUDALAYER_INDEX_URL=index.simple, CUDALAYER_DEBIAN_MIRROR=index.url, CUDALAYER_SPECS=real.debian()
    )
    node.start_control_plane()
    node.start_worker(push_small_image("pause:1", "--cmd=sleep 100000"))
    try_the_indexed_job()
    try_the_deployment(sys.argv[2])
