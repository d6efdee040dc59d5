"""No file on a host is replaced by a part of its new content, whatever shell construct surrounds the write."""

import pytest

from tests.sandbox import Sandbox

LIBRARIES = "".join(f'source "$scripts/lib/{name}.sh"\n' for name in ("step", "static-pods", "system"))
LIBRARIES += "begin\nlarge=$(printf '%0200000d' 0)\n"
FILE = "/etc/small/file"


@pytest.fixture
def host(tmp_path):
    host = Sandbox(tmp_path)
    host.write(FILE, "old")
    for program in ("systemd-run", "crictl"):
        host.stub(program, "")
    host.stub("systemctl", 'echo "$*" >>/var/systemctl')
    return host


def run(host, code, disk="/etc/small"):
    """What the small disk holds afterwards is printed, since it goes with the namespace."""
    result = host.run(f"({LIBRARIES}{code}\n); ls -A /etc/small; cat {FILE}", disks={disk: "64k"})
    return result.stdout, result.stderr


@pytest.mark.parametrize(
    "code",
    [
        f'put {FILE} <<<"$large"',
        f'put {FILE} <<<"$large" || true',
        f'if echo "$large" | put {FILE}; then :; else false; fi',
        f'put_if_new {FILE} "$large" || false',
        f'without_etcd put {FILE} <<<"$large" && true',
        f'mkdir -p "$state/undo/x/etc/small"; echo "$large" >"$state/undo/x{FILE}"; roll_back x || false',
    ],
)
def test_a_full_disk_leaves_the_old_file_and_says_so(host, code):
    held, said = run(host, code)
    assert held == "file\nold"
    assert f"cannot write {FILE}: No space left on device" in said.splitlines()[0]


def test_the_kubelet_starts_again_if_etcds_manifest_cannot_be_written(host):
    run(host, f'without_etcd put {FILE} <<<"$large"')
    assert "start kubelet" in host.path("/var/systemctl").read_text()


def test_output_of_a_command_that_fails_is_not_installed(host):
    held, said = run(host, f"half() {{ echo half; false; }}; put_output {FILE} 644 half || true")
    assert held == "file\nold" and "the file is unchanged" in said


def test_a_file_is_not_changed_if_its_old_content_cannot_be_kept(host):
    code = f'echo "$large" >/etc/large; begin_change x /etc/large && put {FILE} <<<new'
    held, said = run(host, code, disk="/var/lib/slipway")
    assert held == "file\nold" and "No space left on device" in said


def test_a_file_of_the_hosts_own_is_not_replaced_if_its_original_cannot_be_kept(host):
    host.write(FILE, "x" * 200000)
    host.write("/var/lib/slipway/found", f"{FILE}\n")
    held, said = run(host, f"put {FILE} <<<new || true", disk="/var/lib/slipway")
    assert held == "file\n" + "x" * 200000 and "No space left on device" in said
