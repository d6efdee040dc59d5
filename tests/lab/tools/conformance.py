"""Kubernetes' conformance suite: its programs, and the images that its tests run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..process import progress, run
from . import recipes
from .cache import cached
from .debian import network_tools_root
from .image_parts import busybox, debian, debian_data, programs
from .oci import Image, store
from .sources import GoBuild, KubernetesBuild, Tool

VERSION = recipes.KUBERNETES_VERSIONS[-1]
KUBE_BENCH = "docker.io/aquasec/kube-bench:v0.15.6"
_SUITE_REGISTRY = "registry.k8s.io/e2e-test-images/"
_ACCOUNTS = {"/etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n", "/etc/group": "root:x:0:\n"}
#: The shell of Debian's busybox drops variables with names such as data-1, which some tests look for in `sh -c env`.
#: bash keeps them, but another test expects the wording of busybox's errors.
_SH = '#!/bin/bash\nif [[ $* == "-c env" ]]; then exec env; fi\nexec -a "$0" /bin/busybox "$@"\n'


@dataclass(frozen=True)
class _SuiteBuild(KubernetesBuild):
    """The first package is a test, and the others are commands."""

    inlined = ("std",)

    def compile(self, go: Callable[..., str], flags: Sequence[str], work: Path, folder: Path) -> None:
        go("go", "get", "-t", self.packages[0])
        test, *commands = (package.partition("@")[0] for package in self.packages)
        go("go", "test", "-c", "-vet=off", *flags, "-mod=mod", "-o", f"{folder}/", test)
        go("go", "build", *flags, "-mod=mod", "-o", f"{folder}/", *commands)


def suite() -> Tool:
    """The commands get the versions that the test's module asks for."""
    commands = ("github.com/onsi/ginkgo/v2/ginkgo", "k8s.io/kubernetes/test/images/agnhost")
    version = f"k8s.io/component-base/version.gitVersion=v{VERSION}"
    build = _SuiteBuild((f"k8s.io/kubernetes/test/e2e@v{VERSION}", *commands), variables=(version,))
    return Tool("e2e", VERSION, (build,))


def _sample_api_server(version: str) -> Tool:
    return Tool("sample-apiserver", version, (GoBuild((f"k8s.io/sample-apiserver@v0{version.removeprefix('1')}",)),))


def registry_storage() -> Path:
    """Has those of the suite's images that conformance tests use. The others are the lab's own, or are left out."""
    images = {}
    for reference in sorted(run(suite().folder() / "e2e.test", "--list-images").split()):
        name, _, tag = reference.removeprefix(_SUITE_REGISTRY).partition(":")
        image = _image(name, tag)
        if image:
            images[reference] = image

    def fill(folder: Path) -> None:
        with progress("Making the conformance suite's images"):
            for reference, image in images.items():
                store(folder, reference, image)

    return cached("conformance-images", images, fill)


def _image(name: str, tag: str) -> Image | None:
    shell = busybox() | Image(scripts=_ACCOUNTS, arguments=("sh",))
    agnhost = Image(files={"/agnhost": suite().folder() / "agnhost"}, links={"/agnhost-2": "agnhost"})
    match name:
        case "busybox":
            return shell | debian("/bin/bash", root=network_tools_root()) | Image(scripts={"/bin/sh": _SH})
        case "nonewprivs":
            build = KubernetesBuild((f"k8s.io/kubernetes/test/images/{name}@v{VERSION}",))
            binary = Tool(name, VERSION, (build,)).folder() / name
            return Image(files={f"/{name}": binary}, entrypoint=(f"/{name}",), setuid=(f"/{name}",))
        case "agnhost" | "jessie-dnsutils":
            start = Image(entrypoint=("/agnhost",), arguments=("pause",))
            return shell | _network_tools() | _certificate() | agnhost | start
        case "nautilus":
            page = {"/data.json": '{\n  "image": "nautilus.jpg"\n}\n'}
            return shell | agnhost | Image(scripts=page, entrypoint=("/agnhost",), arguments=("test-webserver",))
        case "httpd" | "nginx":
            # The tests only need a page at port 80, so busybox's server stands in for both.
            pages = "/usr/local/apache2/htdocs"
            serve = ("sh", "-c", f"trap exit TERM; httpd -f -h {pages} & wait")
            return shell | Image(scripts={f"{pages}/index.html": "It works!\n"}, arguments=serve)
        case "registry.k8s.io/etcd":
            # The sample API server's tag is not the one that kubeadm uses.
            return programs(recipes.etcd(tag).folder(), "etcd")
        case "sample-apiserver":
            binary = _sample_api_server(tag).folder() / name
            return Image(files={f"/{name}": binary}, entrypoint=(f"/{name}",))
    return None


def _network_tools() -> Image:
    root = network_tools_root()
    tools = debian("/bin/bash", "/bin/nc.openbsd", "/bin/ss", "/bin/ip", root=root)
    tools |= debian("/usr/bin/curl", "/usr/bin/dig", "/usr/bin/getent", root=root)
    # busybox's shell would run its own nc, whatever is on PATH.
    links = {"/bin/nc": "nc.openbsd", "/bin/sh": "bash"}
    return tools | debian_data("etc/protocols", "lib/*/libgcc_s.so.1") | Image(links=links)


def _certificate() -> Image:
    """agnhost's porter serves TLS with these files."""
    request = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-days", "3650")

    def make(folder: Path) -> None:
        run(*request, "-keyout", "localhost.key", "-out", "localhost.crt", cwd=folder)

    return Image(files={f"/{file.name}": file for file in sorted(cached("localhost", request, make).iterdir())})
