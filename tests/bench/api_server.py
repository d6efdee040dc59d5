"""A real API server with no node and no controller, for the Kubernetes provider to talk to."""

import contextlib
import subprocess

from tests.lab.process import run, wait_for
from tests.lab.tools import recipes


@contextlib.contextmanager
def api_server(folder, address, more_flags=None):
    """Yields the administrator's kubeconfig and the CA's certificate."""
    programs, pki = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[0]).folder(), folder / "pki"
    shared = ("--cert-dir", pki, "--apiserver-advertise-address", address)
    shared += ("--kubernetes-version", recipes.KUBERNETES_VERSIONS[0])
    # A tunnel ends on loopback.
    run(programs / "kubeadm", "init", "phase", "certs", "all", "--apiserver-cert-extra-sans", "127.0.0.1", *shared)
    run(programs / "kubeadm", "init", "phase", "kubeconfig", "super-admin", "--kubeconfig-dir", folder, *shared)
    flags = {
        "etcd-servers": "http://127.0.0.1:2379",
        "advertise-address": address,
        "client-ca-file": pki / "ca.crt",
        "tls-cert-file": pki / "apiserver.crt",
        "tls-private-key-file": pki / "apiserver.key",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": pki / "sa.pub",
        "service-account-signing-key-file": pki / "sa.key",
        "allow-privileged": "true",
        **(more_flags or {}),
    }
    commands = (
        [recipes.etcd("3.6").folder() / "etcd", "--data-dir", folder / "etcd"],
        [programs / "kube-apiserver", *(f"--{flag}={value}" for flag, value in flags.items())],
    )
    ask = [programs / "kubectl", "--kubeconfig", folder / "super-admin.conf", "get", "--raw", "/readyz"]
    with contextlib.ExitStack() as running:
        for command in commands:
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            running.callback(process.kill)
        wait_for("the API server", lambda: subprocess.run(ask, capture_output=True).returncode == 0, 120, 0.5)
        yield (folder / "super-admin.conf").read_text(), (pki / "ca.crt").read_bytes()
