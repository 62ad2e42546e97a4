"""Follows deploy/Dockerfile in a folder, as far as that goes without an engine or a network."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.integration.stack import ROOT

# Results are compared to the last bit, which depends on the CPU that OpenBLAS is told it has.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
HOST_ENV = {name: os.environ[name] for name in _INHERITED if name in os.environ}
_IMAGE_PATH = re.compile(r"(?<![\w/])(?=/(?:src|opt|var)\b)")
_OFFLINE = " --no-index --no-deps --no-build-isolation"


def instructions():
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return [tuple(line.split(maxsplit=1)) for line in lines]


def copy_context(target):
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    first, *allowed, last = [line for line in lines if not line.startswith("#")]
    assert (first, last) == ("*", "**/__pycache__"), "The context must be a list of what may enter"
    for name in (line.removeprefix("!") for line in allowed):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=lambda *_: ["__pycache__"])
        else:
            shutil.copy(ROOT / name, target / name)


class Image:
    """Consift is built and installed anew. The dependencies are those of this Python."""

    def __init__(self, folder):
        self.root = Path(folder, "root")
        self.env, self.owners = {}, {}
        self._stage = None
        for keyword, argument in instructions():
            getattr(self, f"_{keyword.lower()}")(argument)

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def _shell(self, command):
        command = re.sub(r"^python\b", shlex.quote(sys.executable), command)
        if "pip install" in command:
            (packages,) = self.root.glob("opt/*/lib/*/site-packages")
            (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
            command += _OFFLINE
        subprocess.run(command, shell=True, check=True, env=HOST_ENV)

    def _from(self, argument):
        """Each stage starts empty, at the same path, as a virtual environment cannot move."""
        if self._stage:
            self.root.rename(self.root.with_name(self._stage))
        self.root.mkdir()
        self._stage = argument.partition(" AS ")[2]

    def _copy(self, argument):
        match argument.split():
            case [".", target]:
                copy_context(self.path(target))
            case [option, source, target]:
                stage = self.root.with_name(option.removeprefix("--from="))
                self.path(target).parent.mkdir(parents=True, exist_ok=True)
                (stage / source.lstrip("/")).rename(self.path(target))
            case _:
                raise AssertionError(f"Cannot follow COPY {argument}")

    def _run(self, command):
        """Users and owners need root, and would be made on this machine, so they are only noted."""
        if command.startswith("useradd"):
            return
        if owned := re.search(r" -o (\d+) -g (\d+)( .*)", command):
            self.owners |= dict.fromkeys(owned[3].split(), f"{owned[1]}:{owned[2]}")
            command = command[: owned.start()] + owned[3]
        self._shell(_IMAGE_PATH.sub(str(self.root), command))

    def _env(self, argument):
        self.env |= dict(pair.split("=", 1) for pair in shlex.split(argument))

    def _user(self, argument):
        self.user = argument

    def _expose(self, argument):
        self.port = int(argument)

    def _entrypoint(self, argument):
        self.entrypoint = json.loads(argument)

    def _cmd(self, argument):
        self.command = json.loads(argument)
