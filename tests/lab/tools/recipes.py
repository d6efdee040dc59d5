"""Every program of the lab: its version, its official download, and how to build it without one."""

from pathlib import Path

from .sources import (
    ARCH,
    SYSTEM,
    Conda,
    GoBuild,
    InlinedBuild,
    KubernetesBuild,
    PulumiPlugin,
    Release,
    Together,
    Tool,
    TrimmedBuild,
)

#: Oldest first. The lab stack is one minor behind the newest, so that an upgrade can be tried.
KUBERNETES_VERSIONS = ("1.33.4", "1.34.3")
#: The same for supported minors, which only the slow scenarios build.
SUPPORTED_VERSIONS = ("1.36.3", "1.37.2")
#: Of a minor that the lab does not run. Its kubeadm judges the configuration, in a slow test.
VALIDATED_VERSION = "1.35.4"
KUBERNETES_SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")

_COREDNS_PLUGINS = ("cache", "errors", "forward", "health", "kubernetes", "loadbalance", "log", "loop", "metrics")
_COREDNS_MAIN = """package main
import "github.com/coredns/coredns/coremain"
{imports}
func main() {{ coremain.Run() }}
""".format(
    imports="\n".join(
        f'import _ "github.com/coredns/coredns/plugin/{name}"'
        for name in (*_COREDNS_PLUGINS, "ready", "reload", "bind")
    )
)
_KUBERNETES_PROVIDER_MAIN = """package main
import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
func main() { provider.Serve("kubernetes", "4.25.0", []byte("{}"), []byte("{}")) }
"""
# The original imports the Go SDK of every kind, which is 60 % of the provider's compile time. Only the provider's
# components (yaml/v2, kustomize/v2, helm.sh/v4) call it, and Slipway uses none of them.
_WITHOUT_COMPONENTS = """package v2
import ("errors"; "github.com/pulumi/pulumi/sdk/v3/go/pulumi")
func RegisterResource(
    *pulumi.Context, string, string, string, pulumi.Input, ...pulumi.ResourceOption,
) (pulumi.CustomResource, error) {
    return nil, errors.New("the lab's build of this provider has no components: put the official plugin on PATH")
}
"""


def _github(repository: str, version: str, file: str, checksums: str) -> Release:
    folder = f"https://github.com/{repository}/releases/download/v{version}/"
    file = file.format(version=version, arch=ARCH)
    return Release({folder + file: folder + checksums.format(file=file, version=version)})


def pulumi(version: str = "3.277.0") -> Tool:
    file = f"pulumi-v{version}-{SYSTEM}-{ARCH.replace('amd64', 'x64')}.tar.gz"
    engine = GoBuild(
        (f"github.com/pulumi/pulumi/pkg/v3/cmd/pulumi@v{version}",),
        variables=(f"github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v{version}",),
    )
    built = Together((Conda(("pulumi-sdk-python=3.125.0",)), engine))
    return Tool("pulumi", version, (_github("pulumi/pulumi", version, file, "pulumi-{version}-checksums.txt"), built))


def kubernetes_provider(engine: Path, version: str) -> Tool:
    """Built from source it is 4.25.0, which serves the newer SDK."""
    build = TrimmedBuild(
        ("github.com/pulumi/pulumi-kubernetes/provider/v4@v4.0.0-20260115033456-f47bc2d6f199",),
        main=("pulumi-resource-kubernetes", _KUBERNETES_PROVIDER_MAIN),
        dependency="github.com/pulumi/pulumi-kubernetes/sdk/v4@v4.24.0",
        file="go/kubernetes/yaml/v2/kinds.go",
        text=_WITHOUT_COMPONENTS,
    )
    return Tool("pulumi-kubernetes", version, (PulumiPlugin(engine, "kubernetes", version), build))


def command_provider(engine: Path, version: str) -> Tool:
    return Tool("pulumi-command", version, (PulumiPlugin(engine, "command", version),))


def kubernetes(version: str) -> Tool:
    """Outside Linux there is only kubectl."""
    on_linux = ("kubeadm", "kubelet", "kube-proxy", *KUBERNETES_SERVERS) if SYSTEM == "linux" else ()
    names = ("kubeadm",) if version == VALIDATED_VERSION else ("kubectl", *on_linux)
    urls = [f"https://dl.k8s.io/release/v{version}/bin/{SYSTEM}/{ARCH}/{name}" for name in names]
    release = Release({url: f"{url}.sha256" for url in urls})
    if version in KUBERNETES_VERSIONS:
        packages = Conda(tuple(f"kubernetes-{part}={version}" for part in ("client", "node", "server")))
        return Tool("kubernetes", version, (release, packages))
    parts = {"gitVersion": f"v{version}", "gitMajor": "1", "gitMinor": version.split(".")[1]}
    build = KubernetesBuild(
        tuple(f"k8s.io/kubernetes/cmd/{name}@v{version}" for name in names),
        variables=tuple(f"k8s.io/component-base/version.{name}={value}" for name, value in parts.items()),
    )
    return Tool("kubernetes", version, (release, build))


def containerd(version: str = "2.2.10") -> Tool:
    module, file = "github.com/containerd/containerd/v2", "containerd-{version}-linux-{arch}.tar.gz"
    build = GoBuild(
        tuple(f"{module}/cmd/{name}@v{version}" for name in ("containerd", "ctr", "containerd-shim-runc-v2")),
        variables=(f"{module}/version.Version=v{version}",),
        tags="no_btrfs",
    )
    return Tool("containerd", version, (_github("containerd/containerd", version, file, "{file}.sha256sum"), build))


def runc(version: str = "1.5.2") -> Tool:
    build = GoBuild((f"github.com/opencontainers/runc@v{version}",), tags="seccomp", c_libraries=("libseccomp-dev",))
    return Tool("runc", version, (_github("opencontainers/runc", version, "runc.{arch}", "runc.sha256sum"), build))


def gvisor(version: str = "0.0.0-20260224225140-573d5e7127a8") -> Tool:
    """A commit of its branch for Go's own tools. Debian's package lacks the shim."""
    packages = tuple(f"gvisor.dev/gvisor/{name}@v{version}" for name in ("runsc", "shim"))
    return Tool("gvisor", version, (InlinedBuild(packages, renames=(("shim", "containerd-shim-runsc-v1"),)),))


def cni_plugins(version: str = "1.9.1") -> Tool:
    release = _github(
        "containernetworking/plugins", version, "cni-plugins-linux-{arch}-v{version}.tgz", "{file}.sha256"
    )
    plugins = ("main/bridge", "main/loopback", "ipam/host-local", "meta/portmap")
    build = GoBuild(tuple(f"github.com/containernetworking/plugins/plugins/{name}@v{version}" for name in plugins))
    return Tool("cni-plugins", version, (release, build))


def crictl(version: str = "1.34.0") -> Tool:
    release = _github("kubernetes-sigs/cri-tools", version, "crictl-v{version}-linux-{arch}.tar.gz", "{file}.sha256")
    return Tool("crictl", version, (release, GoBuild((f"sigs.k8s.io/cri-tools/cmd/crictl@v{version}",))))


def etcd(tag: str) -> Tool:
    """For the image with that tag. Those of 3.5 are exact, so that an upgrade meets the real floor of 3.6."""
    version = {"3.6": "3.6.17", "3.7": "3.7.4"}.get(tag[:3], tag.partition("-")[0])
    release = _github("etcd-io/etcd", version, "etcd-v{version}-linux-{arch}.tar.gz", "SHA256SUMS")
    # Not every Go proxy has the clients of each patch, and any of the same line will do.
    clients = "3.5.21" if version.startswith("3.5.") else version
    parts = {"server": version, "etcdctl": clients, "etcdutl": clients}
    packages = tuple(f"go.etcd.io/etcd/{name}/v3@v{each}" for name, each in parts.items())
    return Tool("etcd", version, (release, GoBuild(packages, renames=(("server", "etcd"),))))


def coredns(version: str = "1.13.2") -> Tool:
    release = _github("coredns/coredns", version, "coredns_{version}_linux_{arch}.tgz", "{file}.sha256")
    build = GoBuild((f"github.com/coredns/coredns@v{version}",), main=("coredns", _COREDNS_MAIN))
    return Tool("coredns", version, (release, build))


def helm(version: str = "4.2.0") -> Tool:
    url = f"https://get.helm.sh/helm-v{version}-{SYSTEM}-{ARCH}.tar.gz"
    return Tool("helm", version, (Release({url: f"{url}.sha256sum"}), Conda((f"kubernetes-helm={version}",))))


def metrics_server(version: str = "0.8.1") -> Tool:
    return Tool("metrics-server", version, (GoBuild((f"sigs.k8s.io/metrics-server/cmd/metrics-server@v{version}",)),))


def kube_router(version: str = "2.1.0") -> Tool:
    file, checksums = "kube-router_{version}_linux_{arch}.tar.gz", "kube-router_{version}_checksums.txt"
    build = GoBuild((f"github.com/cloudnativelabs/kube-router/v2/cmd/kube-router@v{version}",))
    return Tool("kube-router", version, (_github("cloudnativelabs/kube-router", version, file, checksums), build))
