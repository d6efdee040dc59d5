"""Which paths of a host do not last, so that no key puts a user's files there.

The list follows host/teardown.sh and host/lib/footprint.sh, and a test holds it to them.
"""

import posixpath
from fnmatch import fnmatchcase

#: Slipway's own directories.
_OURS = ("/opt/slipway", "/etc/slipway", "/etc/kubernetes/slipway")
#: These are in memory. /var/run and /var/lock are links into /run.
_LOST_AT_REBOOT = ("/run", "/var/run", "/var/lock", "/dev/shm", "/sys")


def _under(directory: str, names: str) -> list[str]:
    return [f"{directory}/{name}" for name in names.split()]


#: Patterns of what a reset deletes, with all that is beneath it.
_DELETED_BY_RESET = (
    *_OURS,
    *_under("/etc", "cni/net.d containerd/config.toml crictl.yaml firewalld/*/slipway* NetworkManager/conf.d/slipway*"),
    *_under("/etc", "modules-load.d/slipway*.conf sysctl.d/99-slipway.conf sysctl.d/99-zzz-override_cilium.conf"),
    *_under("/etc/kubernetes", "admin.conf super-admin.conf kubelet.conf bootstrap-kubelet.conf scheduler.conf"),
    *_under("/etc/kubernetes", "controller-manager.conf manifests pki/*.crt pki/*.key pki/sa.pub"),
    *_under("/etc/kubernetes", "slipway-files pki/etcd/slipway-files"),
    *_under("/etc/systemd/system", "containerd.service* kubelet.service* slipway-* var-lib-*.mount"),
    "/etc/fapolicyd/rules.d/80-slipway.rules",
    "/etc/systemd/networkd.conf.d/slipway.conf",
    "/opt/cni/bin",
    *_under("/run", "containerd nri calico nodeagent cilium flannel slipway-kubectl"),
    *_under("/sys/fs/bpf", "cilium tc/globals/cilium_*"),
    *_under("/usr/local/bin", "kubeadm kubectl crictl ctr"),
    *_under("/var/lib", "calico cni kube-router systemd/timers/stamp-slipway-*"),
    *_under("/var/lib/containerd", "io.containerd.* slipway tmpmounts"),
    *_under("/var/lib/etcd", "member slipway-restore"),
    *_under("/var/lib/kubelet", "pods plugins plugins_registry pod-resources device-plugins checkpoints image_manager"),
    *_under("/var/lib/kubelet", "pki *_state .kubelet-keep config.yaml instance-config.yaml kubeadm-flags.env"),
    *_under("/var/lib/slipway", "unfinished undo edited originals host-files"),
    *_under("/var/log", "pods containers calico slipway/*.log"),
)


def is_within(path: str, *patterns: str) -> bool:
    normal = "/" + posixpath.normpath(path).lstrip("/")
    return any(fnmatchcase(normal, pattern) or fnmatchcase(normal, f"{pattern}/*") for pattern in patterns)


def is_slipways(path: str) -> bool:
    return is_within(path, *_OURS)


def is_deleted_by_reset(path: str) -> bool:
    return is_within(path, *_DELETED_BY_RESET)


def lasts(path: str) -> bool:
    return not is_deleted_by_reset(path) and not is_within(path, *_LOST_AT_REBOOT)
