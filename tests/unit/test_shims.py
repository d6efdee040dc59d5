"""Shims that containerd has forgotten. The real library runs among stand-in processes, in a PID namespace."""

import pytest

from tests.sandbox import Sandbox

# A script gives the process its name. `read` is built in, so only a shim with a container has a child.
SHIM = """
if [[ $3 == running ]]; then sleep 60 & fi
echo $$ >"/run/$2-$3"
read -r <>/run/never
"""
LIBRARY = """
source "$scripts/lib/base.sh"; source "$scripts/lib/shims.sh"
mkfifo /run/never
start() {
  containerd-shim-runc-v2 -namespace "$1" "$2" &>/dev/null &
  until [[ -s /run/$1-$2 ]]; do sleep 0.01; done
}
"""


def run_among(folder, shims, code):
    host = Sandbox(folder)
    host.stub("containerd-shim-runc-v2", SHIM)
    starts = "".join(f"start {shim}\n" for shim in shims)
    result = host.run(LIBRARY + starts + code, own_processes=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("shims", "answer"), [([], "no"), (["moby forgotten"], "no"), (["moby forgotten", "default running"], "yes")]
)
def test_only_a_shim_with_a_container_counts_as_one(tmp_path, shims, answer):
    assert run_among(tmp_path, shims, "if runs_containers; then echo yes; else echo no; fi") == f"{answer}\n"


def test_only_the_clusters_forgotten_shims_are_ended(tmp_path):
    kept = ["k8s.io running", "moby forgotten", "k8sxio forgotten"]
    code = """
        end_forgotten_shims
        wait "$(</run/k8s.io-forgotten)" "$(</run/slipway-forgotten)" || true
        for pid in $(shim_pids); do tail -zn 2 "/proc/$pid/cmdline" | xargs -0; done
    """
    left = run_among(tmp_path, ["k8s.io forgotten", "slipway forgotten", *kept], code)
    assert sorted(left.splitlines()) == sorted(kept)
