"""The kubelet's own flags, as a drop-in. kubeadm's file of flags can hold no space, and is only written by a join."""

import re

from ...config import ClusterConfig

#: As host/units/kubelet.service has it. A test holds the two equal.
USUAL_START = r"""ExecStart=/opt/slipway/bin/kubelet --config=/var/lib/kubelet/config.yaml \
    --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
    $KUBELET_KUBEADM_ARGS"""


def drop_in(config: ClusterConfig, name: str) -> str:
    """Returns an empty string if the node has no flags of its own."""
    flags = [f"--{flag}={value}" for flag, values in config.kubelet_flags_of(name).items() for value in values]
    if not flags:
        return ""
    return f"[Service]\nExecStart=\n{USUAL_START} \\\n    {' '.join(map(_quoted, flags))}"


def _quoted(word: str) -> str:
    """systemd expands $ and %, even inside quotes."""
    escaped = re.sub(r'(["\\])', r"\\\1", word).replace("$", "$$").replace("%", "%%")
    return f'"{escaped}"'
