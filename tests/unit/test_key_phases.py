"""Each phase of a key rotation, reached out of order. The real script runs against stubs of two control planes."""

import pytest

from tests.sandbox import Sandbox

KEYS = "/etc/kubernetes/slipway/encryption.yaml"
HEAD = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- resources: [secrets]\n"
# /var/etcd has a file for each Secret, and /var/writes the key that each API server writes with.
CRICTL = r"""
case "$*" in
  ps*) cat /var/container ;;
  *stop*) echo "$RANDOM$RANDOM" >/var/container ;;
  *'member list'*) for n in 1 2; do echo "a$n, started, cp$n, https://127.0.0.$n:2380, https://x:2379, false"; done ;;
  *--prefix*)
    [[ ! -e /var/etcd-is-down ]] || exit 1
    cd /var/etcd && for key in $(find . -type f); do
      [[ ${key#.} != "${!#}"* ]] || printf '%s\n%s\n' "${key#.}" "$(<"$key")"
    done ;;
esac
"""
KUBECTL = r"""
probe=/var/etcd/registry/secrets/kube-system/slipway-encryption-probe
case "$*" in
  *'create secret'*)
    [[ $* =~ 127.0.0.(.) ]] && mkdir -p "${probe%/*}"
    echo "k8s:enc:secretbox:v1:$(<"/var/writes/cp${BASH_REMATCH[1]}"):x" >"$probe" ;;
  *'delete secret'*) rm -f "$probe" ;;
  *'annotate node'*) last=${!#} && echo "${last#*=}" >/var/reads/cp1 ;;
  *'get node'*) [[ $* =~ node\ (cp.) ]] && cat "/var/reads/${BASH_REMATCH[1]}" ;;
esac
"""


def keys(*names):
    lines = [f'  - secretbox: {{keys: [{{name: {name}, secret: "{name}="}}]}}\n' for name in names]
    return f"{HEAD}  providers:\n{''.join(lines)}  - identity: {{}}\n"


@pytest.fixture
def host(tmp_path):
    """A rotation from `old` to `new`, with only its last phase to go."""
    host = Sandbox(tmp_path)
    for program, code in {"crictl": CRICTL, "kubectl": KUBECTL, "systemctl": "", "curl": ""}.items():
        host.stub(program, code)
    host.write("/var/container", "first")
    host.write("/etc/kubernetes/manifests/kube-apiserver.yaml", f"    - --encryption-provider-config={KEYS}\n")
    host.write("/etc/kubernetes/manifests/etcd.yaml", "")
    host.write("/etc/slipway/upkeep.env", "backup_folder=/var/backups\n")
    host.write(KEYS, keys("new", "old"))
    host.write("/var/etcd/registry/secrets/shop/db", "k8s:enc:secretbox:v1:new:x")
    for name in ("cp1", "cp2"):
        host.write(f"/var/writes/{name}", "new")
        host.write(f"/var/reads/{name}", "new old")
    return host


def run(host, phase, **options):
    # Time passes at once.
    code = 'sleep() { SECONDS=$((SECONDS + 5)); }; source "$scripts/key_rotation/encryption.sh"'
    return host.run(code, phase=phase, key_name="new", generation=1, secret="new=", kubeadm_seconds=20, **options)


def test_an_unused_key_is_dropped_and_kept_beside_the_backups(host):
    result = run(host, "drop")
    assert result.returncode == 0, result.stderr
    assert host.path(KEYS).read_text() == keys("new")
    [copy] = host.path("/var/backups").iterdir()
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == (keys("new", "old"), 0o600)
    assert host.path("/var/reads/cp1").read_text() == "new\n"
    assert not list(host.path("/var/etcd/registry/secrets/kube-system").iterdir())


@pytest.mark.parametrize(
    ("path", "content", "says"),
    [
        ("/var/etcd/registry/secrets/shop/db", "k8s:enc:secretbox:v1:old:x", "1 Secrets are still stored the old way"),
        ("/var/writes/cp2", "old", "the API server of cp2 still writes the old way"),
        ("/var/etcd-is-down", "", "etcd does not show"),
        ("/var/backups", "not a directory", "cannot write /var/backups/encryption-keys-cp1-"),
        (KEYS, keys("new", "old").replace("[secrets]", "[secrets, configmaps]"), "was edited by hand"),
    ],
)
def test_a_key_that_may_be_needed_is_not_dropped(host, path, content, says):
    host.write(path, content)
    before = host.path(KEYS).read_text()
    result = run(host, "drop")
    assert host.path(KEYS).read_text() == before
    assert result.returncode == 1 and says in result.stderr


def test_a_key_is_promoted_only_once_every_api_server_reads_it(host):
    host.write(KEYS, keys("old"))
    for name in ("cp1", "cp2"):
        host.write(f"/var/reads/{name}", "old")
    assert run(host, "add").returncode == 0
    added = host.path(KEYS).read_text()
    result = run(host, "promote")
    assert host.path(KEYS).read_text() == added
    assert result.returncode == 1 and "the API server of cp2 cannot read the new key" in result.stderr
    host.write("/var/reads/cp2", "old new")
    assert run(host, "promote").returncode == 0
    assert host.path(KEYS).read_text() == keys("new", "old")
