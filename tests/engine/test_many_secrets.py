"""The rewrite of a key rotation and of a restore, against a real API server."""

from tests.bench.many_secrets import RESUME, REWRITE, encrypting_host, in_plain_text, store_in_plain_text, stored

DELETES_ONE = """
if [[ $* == *' patch '* ]]; then
  real-kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /run/cache delete secret 0 --ignore-not-found
fi
exec real-kubectl "$@"
"""


def test_every_secret_is_stored_again_with_a_count_although_one_is_deleted_meanwhile_and_none_twice(tmp_path):
    with encrypting_host(tmp_path) as host:
        store_in_plain_text([*map(str, range(510)), "true", "a.b"])
        host.path("/opt/slipway/bin/kubectl").rename(host.path("/opt/slipway/bin/real-kubectl"))
        host.stub("kubectl", DELETES_ONE)
        result = host.run(REWRITE)
        assert result.returncode == 0, result.stderr
        assert "storing every Secret again: 500 of 512 are done" in result.stderr
        assert len(stored()) == 511 and in_plain_text() == []

        store_in_plain_text(["late", "later"])
        result = host.run(RESUME)
        assert "storing every Secret again: 511 of 513 are done" in result.stderr
        assert in_plain_text() == []
