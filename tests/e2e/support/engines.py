"""Podman and Docker, each with a store of its own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .system import run, wait_for


class Engine:
    def __init__(self, name):
        self.name = name
        # A socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix=name, dir="/var/tmp"))
        self.env = {"PATH": "/usr/bin:/usr/sbin:" + os.environ["PATH"]}  # Debian's client goes with Debian's daemon
        self.daemon = None
        if name == "podman":
            self.configure_podman()
        else:
            self.start_docker()

    def configure_podman(self):
        store, settings, registries = (self.folder / f"{name}.conf" for name in ("store", "settings", "registries"))
        store.write_text(f'[storage]\ndriver="overlay"\ngraphroot="{self.folder}/root"\nrunroot="{self.folder}/run"\n')
        settings.write_text(
            '[containers]\ndefault_ulimits=["nofile=4096:4096", "nproc=4096:4096"]\n'
            f'[engine]\nruntime="runc"\nevents_logger="none"\ncgroup_manager="cgroupfs"\ntmp_dir="{self.folder}/tmp"\n'
        )
        registries.write_text('[[registry]]\nlocation="127.0.0.1"\ninsecure=true\n')
        self.env |= {"CONTAINERS_STORAGE_CONF": str(store), "CONTAINERS_CONF": str(settings)}
        self.env |= {"CONTAINERS_REGISTRIES_CONF": str(registries), "HOME": str(self.folder)}

    def start_docker(self):
        self.env |= {"DOCKER_HOST": f"unix://{self.folder}/socket", "DOCKER_CONFIG": str(self.folder / "client")}
        command = ["dockerd", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"]
        command += ["--bridge=none", "-H", self.env["DOCKER_HOST"], "--data-root", self.folder / "root"]
        command += ["--exec-root", self.folder / "run", "--pidfile", self.folder / "pid"]
        with (self.folder / "log").open("w") as log:
            self.daemon = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        wait_for(lambda: self.attempt("version").returncode == 0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.daemon:
            self.daemon.terminate()
            self.daemon.wait()
        for line in reversed(Path("/proc/self/mounts").read_text().splitlines()):
            if line.split()[1].startswith(f"{self.folder}/"):
                run("umount", "--lazy", line.split()[1])
        shutil.rmtree(self.folder)

    def __call__(self, *words, env=None):
        return run(self.name, *words, env=self.env | (env or {}))

    def attempt(self, *words):
        return subprocess.run([self.name, *map(str, words)], env=self.env, capture_output=True, text=True, check=False)

    def pull(self, image):
        self("pull", *(["--tls-verify=false"] if self.name == "podman" else []), image)

    def pull_layout(self, folder):
        """The image's id. Podman names it after the path as typed, and refuses a name with capitals."""
        return run(self.name, "pull", "-q", f"oci:{folder.name}", cwd=folder.parent, env=self.env).strip()

    def run(self, *words, network="none"):
        return self("run", "--rm", "--network", network, *words)

    def clear(self):
        self("system", "prune", "--all", "--force")
