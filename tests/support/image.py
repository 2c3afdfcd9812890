"""Follows the Dockerfile's steps in a bare Debian root, for machines without a Docker engine."""

import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
from pathlib import Path

PYTHON_PREFIX = "/opt/python"


def instructions(dockerfile):
    lines = re.sub(r"\\\n", " ", re.sub(r"(?m)^\s*#.*\n", "", dockerfile.read_text())).splitlines()
    return [line.split(maxsplit=1) for line in lines if line.strip()]


class Image:
    def __init__(self, root, context):
        self.root, self.context = root, context
        self.variables = {"PATH": f"{PYTHON_PREFIX}/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8"}
        self.user, self.folder, self.default_command = "root", "/", None
        self.mounts = {}

    def build(self):
        """An instruction that has no method here fails the build, so none is passed over."""
        for name, argument in instructions(self.context / "Dockerfile"):
            getattr(self, f"_{name.lower()}")(argument)

    def inside(self, path):
        return self.root / str(Path(self.folder, path)).lstrip("/")

    def command(self, arguments, **variables):
        """Its mounts are in a namespace of their own, so that none can outlive it."""
        accounts = (line.split(":") for line in self.inside("/etc/passwd").read_text().splitlines())
        home = next(fields[5] for fields in accounts if fields[0] == self.user)
        settings = [f"{name}={value}" for name, value in (self.variables | variables).items()]
        steps = [
            ["mount", "-t", "proc", "proc", self.inside("/proc")],
            ["mount", "-t", "tmpfs", "shm", self.inside("/dev/shm")],
            *(["mount", "--bind", source, self.inside(at)] for at, source in self.mounts.items()),
            [
                *("exec", "chroot", f"--userspec={self.user}:{self.user}", self.root),
                *("env", "-i", f"--chdir={self.folder}", f"HOME={home}", *settings, *arguments),
            ],
        ]
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        return ["unshare", "--mount", "sh", "-c", script]

    def _from(self, base):
        python, release = re.fullmatch(r"python:([\d.]+)-slim-(\w+)", base).groups()
        bare = ["--variant=minbase", "--include=ca-certificates,netbase,tzdata"]
        subprocess.run(["debootstrap", *bare, release, self.root], check=True)
        where = ["--prefix", self.inside(PYTHON_PREFIX), "--relocate-prefix", PYTHON_PREFIX]
        wanted = ["--channel=conda-forge", f"python={python}", "pip"]
        subprocess.run(
            ["micromamba", "create", "--quiet", "--yes", "--always-copy", *where, *wanted],
            check=True,
        )
        self._fetch_packages_as_the_host_does()

    def _fetch_packages_as_the_host_does(self):
        for file in ("/etc/hosts", "/etc/resolv.conf"):
            shutil.copyfile(file, self.inside(file))
        wanted = ("http", "https", "Check-Valid-Until", "Check-Date")
        apt = subprocess.check_output(["apt-config", "dump", *(f"Acquire::{k}" for k in wanted)])
        self.inside("/etc/apt/apt.conf.d/host").write_bytes(apt)
        self._fetching = {
            name: value
            for name, value in os.environ.items()
            if name.startswith("PIP_") or name.lower().endswith("_proxy")
        }
        if authorities := os.environ.get("PIP_CERT", ssl.get_default_verify_paths().cafile):
            shutil.copyfile(authorities, self.inside("/etc/host-authorities.pem"))
            self._fetching["PIP_CERT"] = "/etc/host-authorities.pem"
        for folder in filter(os.path.isdir, os.environ.get("PIP_FIND_LINKS", "").split()):
            shutil.copytree(folder, self.inside(folder))

    def _run(self, script):
        subprocess.run(self.command(["sh", "-c", script], **self._fetching), check=True)

    def _copy(self, argument):
        *sources, target = argument.split()
        admitted = re.findall(r"(?m)^!(.+)", (self.context / ".dockerignore").read_text())
        for name in sources:
            assert any(Path(name).is_relative_to(path) for path in admitted), f"{name} is ignored"
            source, destination = self.context / name, self.inside(target)
            if source.is_dir():
                shutil.copytree(source, destination, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                folder = destination if target.endswith("/") else destination.parent
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, destination)

    def _env(self, argument):
        self.variables |= dict(pair.split("=", 1) for pair in shlex.split(argument))

    def _workdir(self, folder):
        self.folder = str(Path(self.folder, folder))
        self.inside(".").mkdir(parents=True, exist_ok=True)

    def _user(self, name):
        self.user = name

    def _expose(self, _port):
        """The root shares the host's network."""

    def _cmd(self, argument):
        self.default_command = json.loads(argument)
