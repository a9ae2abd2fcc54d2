"""A real Kubernetes node. It must run in namespaces of its own, which end it: test_kubernetes.py makes them."""

import json
import subprocess
from pathlib import Path

from .system import run, wait_for

ADDRESS = "10.99.0.1"
KERNEL_SETTINGS = {"kernel/panic": "10", "kernel/panic_on_oops": "1", "vm/overcommit_memory": "1"}


class Node:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "kubeconfig"
        folder.mkdir()
        run("mount", "--make-rshared", "/")
        for place in ("/run", "/var/lib", "/var/log"):
            run("mount", "-t", "tmpfs", "tmpfs", place)
        for words in ("link set lo up", "link add node type veth peer name peer", f"addr add {ADDRESS}/24 dev node"):
            run("ip", *words.split())
        for words in ("link set node up", "link set peer up", "route add default dev node"):
            run("ip", *words.split())
        # The kubelet would change these for the whole machine.
        for setting, value in KERNEL_SETTINGS.items():
            run("mount", "--bind", self.write(setting.replace("/", "-"), value + "\n"), f"/proc/sys/{setting}")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def start(self, *command):
        with (self.folder / f"{command[0]}.log").open("w") as log:
            subprocess.Popen([str(word) for word in command], stdout=log, stderr=log)

    def kubectl(self, *words, **options):
        return run("kubectl", "--kubeconfig", self.config, "--cache-dir", self.folder / "kube", *words, **options)

    def answers(self, *words):
        try:
            return self.kubectl(*words) != ""
        except AssertionError:
            return False

    def start_control_plane(self):
        cluster = {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}
        self.write(
            "kubeconfig",
            {
                "clusters": [{"name": "a", "cluster": cluster}],
                "users": [{"name": "a", "user": {"token": "test"}}],
                "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
                "current-context": "a",
            },
        )
        key = self.write("accounts.key", run("openssl", "genrsa", "2048"))
        self.start("etcd", "--data-dir=/var/lib/etcd")
        self.start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--cert-dir={self.folder}/certificates",
            f"--token-auth-file={self.write('tokens', 'test,admin,1,system:masters')}",
            *(f"--service-account-{name}={key}" for name in ("key-file", "signing-key-file", "issuer")),
            "--disable-admission-plugins=ServiceAccount",
            "--service-cluster-ip-range=10.98.0.0/24",
        )
        wait_for(lambda: self.answers("get", "--raw", "/readyz"), seconds=180)
        for program in ("kube-scheduler", "kube-controller-manager"):
            self.start(program, f"--kubeconfig={self.config}", "--leader-elect=false")

    def start_worker(self, sandbox_image):
        network = {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.97.0.0/24"}}
        self.write("cni/pods.conflist", {"cniVersion": "0.4.0", "name": "pods", "plugins": [network]})
        settings = f"""version = 2
            root = "{self.folder}/containerd"
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{sandbox_image}"
            restrict_oom_score_adj = true
            cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{self.folder}/cni" }}
        """
        self.start("containerd", "--config", self.write("containerd.toml", settings))
        wait_for(Path("/run/containerd/containerd.sock").exists)
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "makeIPTablesUtilChains": False,
            "failSwapOn": False,
            "featureGates": {"KubeletInUserNamespace": True},
            "evictionHard": {"memory.available": "1Mi"},
            "imageGCHighThresholdPercent": 100,
        }
        words = (f"--kubeconfig={self.config}", f"--node-ip={ADDRESS}", "--hostname-override=node")
        self.start("kubelet", f"--config={self.write('kubelet.json', kubelet)}", *words)
        wait_for(lambda: self.answers("wait", "node/node", "--for=condition=Ready"), seconds=180)
        gpus = [{"op": "add", "path": "/status/capacity/nvidia.com~1gpu", "value": "2"}]
        self.kubectl("patch", "node/node", "--subresource=status", "--type=json", "-p", json.dumps(gpus))
