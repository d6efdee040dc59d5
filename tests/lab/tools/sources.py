"""The ways to get a program. Each puts executables into a folder, or says why it cannot."""

import functools
import hashlib
import io
import json
import os
import platform
import re
import shutil
import tarfile
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol
from urllib.parse import urljoin

from ..process import LabError, progress, run
from .cache import cached, place_of
from .debian import install_packages

SYSTEM = platform.system().lower()
ARCH = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


class UnavailableError(LabError):
    """This source cannot be used on this machine; the next one may."""


class Source(Protocol):
    def fill(self, folder: Path, title: str) -> None: ...


@functools.cache
def reachable(site: str) -> bool:
    try:
        urllib.request.urlopen(urllib.request.Request(site, method="HEAD"), timeout=5).close()
    except urllib.error.HTTPError:
        return True
    except OSError:
        return False
    return True


def download(url: str) -> bytes:
    if not reachable(urljoin(url, "/")):
        raise UnavailableError(f"{urljoin(url, '/')} cannot be reached")
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return bytes(response.read())
    except OSError as error:
        raise UnavailableError(f"{url}: {error}") from None


@dataclass(frozen=True)
class Release:
    """The maker's own files: each URL, with the URL of the checksums published for it."""

    files: dict[str, str]

    def fill(self, folder: Path, title: str) -> None:
        for url, checksums in self.files.items():
            published = download(checksums).decode()
            with progress(f"Downloading {url}"):
                content = download(url)
            if hashlib.sha256(content).hexdigest() not in published:
                raise LabError(f"{url} does not have a checksum that {checksums} lists.")
            for name, program in self._programs(url, content).items():
                (folder / name).write_bytes(program)
                (folder / name).chmod(0o755)

    @staticmethod
    def _programs(url: str, content: bytes) -> dict[str, bytes]:
        if not url.endswith((".tar.gz", ".tgz")):
            return {Path(url).stem: content}
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            executables = ((m.name, archive.extractfile(m)) for m in archive if m.isfile() and m.mode & 0o100)
            return {Path(name).name: file.read() for name, file in executables if file}


@dataclass(frozen=True)
class PulumiPlugin:
    """Pulumi's own download of a provider."""

    pulumi: Path
    name: str
    version: str

    def __repr__(self) -> str:
        return f"PulumiPlugin({self.name}, {self.version})"

    def fill(self, folder: Path, title: str) -> None:
        if not reachable("https://github.com/"):
            raise UnavailableError("Pulumi's plugin downloads cannot be reached")
        with tempfile.TemporaryDirectory() as home, progress(f"Downloading {title}"):
            try:
                command = ("plugin", "install", "resource", self.name, self.version)
                run(self.pulumi, *command, env=os.environ | {"PULUMI_HOME": home})
            except LabError as error:
                raise UnavailableError(str(error)) from None
            shutil.copytree(Path(home, "plugins", f"resource-{self.name}-v{self.version}"), folder, dirs_exist_ok=True)


@dataclass(frozen=True)
class Conda:
    packages: tuple[str, ...]

    def fill(self, folder: Path, title: str) -> None:
        if not shutil.which("micromamba"):
            raise UnavailableError("micromamba is not on PATH")
        with tempfile.TemporaryDirectory(dir=folder.parent) as work, progress(f"Installing {title} from conda-forge"):
            prefix = Path(work, "prefix")
            run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "--no-deps", *self.packages)
            shutil.copytree(prefix / "bin", folder, dirs_exist_ok=True)


@dataclass(frozen=True)
class GoBuild:
    """Commands built in a Go module of their own, so that each keeps its own dependencies' versions."""

    #: `package@version` of each command; with `main`, of the module that it imports.
    packages: tuple[str, ...]
    #: The command's name and source, where upstream's own main package cannot be used.
    main: tuple[str, str] | None = None
    variables: tuple[str, ...] = ()
    tags: str = ""
    #: Debian packages with the C libraries to link against.
    c_libraries: tuple[str, ...] = ()
    renames: tuple[tuple[str, str], ...] = ()
    #: The rest is compiled without inlining, which is quicker. These hold the hot paths of the engine that is measured.
    inlined: ClassVar[tuple[str, ...]] = (
        "std",
        "github.com/pulumi/...",
        "google.golang.org/grpc/...",
        "google.golang.org/protobuf/...",
    )

    def fill(self, folder: Path, title: str) -> None:
        if not shutil.which("go"):
            raise UnavailableError("go is not on PATH")
        if self.c_libraries:
            install_packages("gcc", "pkg-config", *self.c_libraries)
        env = os.environ | {"CGO_ENABLED": "1" if self.c_libraries else "0", "GOWORK": "off"}
        link_flags = " ".join(["-s -w", *(f"-X {variable}" for variable in self.variables)])
        compile_flags = ["-gcflags=all=-dwarf=false -l", *(f"-gcflags={each}=-dwarf=false" for each in self.inlined)]
        flags = ("-trimpath", *compile_flags, "-tags", self.tags, "-ldflags", link_flags)
        with tempfile.TemporaryDirectory() as work, progress(f"Building {title} from source"):
            go = functools.partial(run, cwd=Path(work), env=env)
            go("go", "mod", "init", "lab")
            for edit in self.module_edits(go, Path(work)):
                go("go", "mod", "edit", edit)
            self.compile(go, flags, Path(work), folder)
        for old, new in self.renames:
            (folder / old).rename(folder / new)

    def compile(self, go: Callable[..., str], flags: Sequence[str], work: Path, folder: Path) -> None:
        if self.main:
            name, source = self.main
            (work / "main.go").write_text(source)
            go("go", "get", *self.packages)
            go("go", "build", *flags, "-mod=mod", "-o", folder / name, ".")
        else:
            go("go", "get", "-tool", *self.packages)
            go("go", "build", *flags, "-o", f"{folder}/", "tool")

    def module_edits(self, go: Callable[..., str], work: Path) -> list[str]:
        return []


@dataclass(frozen=True, kw_only=True)
class TrimmedBuild(GoBuild):
    """With one file of a dependency replaced, so that what only that file imports is not compiled."""

    #: `module@version`
    dependency: str
    file: str
    text: str

    def module_edits(self, go: Callable[..., str], work: Path) -> list[str]:
        original, copy = json.loads(go("go", "mod", "download", "-json", self.dependency))["Dir"], work / "trimmed"
        shutil.copytree(original, copy, copy_function=shutil.copyfile)
        (copy / self.file).write_text(self.text)
        return [f"-replace={self.dependency.partition('@')[0]}=./{copy.name}"]


@dataclass(frozen=True)
class InlinedBuild(GoBuild):
    inlined = ("all",)


@dataclass(frozen=True)
class KubernetesBuild(InlinedBuild):
    """Its go.mod takes the staging modules from its own tree. They are published as v0.MINOR.PATCH."""

    def module_edits(self, go: Callable[..., str], work: Path) -> list[str]:
        version = self.packages[0].partition("@")[2]
        listed = json.loads(go("go", "mod", "download", "-json", f"k8s.io/kubernetes@{version}"))
        staging = re.findall(r"(?m)^\s*(\S+) => \./staging/", Path(listed["GoMod"]).read_text())
        return [f"-replace={module}={module}@v0{version.removeprefix('v1')}" for module in staging]


@dataclass(frozen=True)
class Together:
    """Several sources, each with a part of the programs."""

    parts: tuple[Source, ...]

    def fill(self, folder: Path, title: str) -> None:
        for part in self.parts:
            part.fill(folder, title)


@dataclass(frozen=True)
class Tool:
    name: str
    version: str
    #: In order of preference.
    sources: tuple[Source, ...]

    def folder(self) -> Path:
        return cached(f"{self.name}-{self.version}", self, self._fill)

    def is_at_hand(self) -> bool:
        return place_of(f"{self.name}-{self.version}", self).exists()

    def _fill(self, folder: Path) -> None:
        reasons = []
        for source in self.sources:
            try:
                return source.fill(folder, f"{self.name} {self.version}")
            except UnavailableError as error:
                reasons.append(str(error))
        raise UnavailableError(f"{self.name} {self.version} cannot be had: {'; '.join(reasons)}.")
