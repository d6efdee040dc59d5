"""Stack files as people write them, through Pulumi's own reading of YAML."""

import subprocess

from components.resources import sdk
from tests.samples import control_plane, five_nodes, values


def test_all_problems_show_at_once_and_nothing_is_planned(stack):
    stack.write_text("""
config:
  slipway:kubernetesVersion: 1.30
  slipway:netwrok: {}
  slipway:network: {cni: kube-router, podSubnet: 10.96.0.0/24}
  slipway:nodes:
    w1: {role: worker, address: 203.0.113.1, labels: {zone: 1.10}}
    w2: {role: worker, address: 203.0.113.1, taints: [gpu]}
""")
    run = stack.preview(ok=False)
    assert sorted(line.split(": ")[0].removeprefix("slipway:") for line in run.problems) == [
        "kubernetesVersion",
        "network.podSubnet",
        "network.serviceSubnet",
        "netwrok",
        "nodes",
        "nodes.w1.labels.zone",
        "nodes.w2.address",
        "nodes.w2.taints[0]",
    ]
    assert run.changes == {}


def test_an_unsupported_version_gets_one_line(stack):
    stack.write(values(kubernetesVersion="1.29.3"))
    run = stack.preview(ok=False)
    [line] = run.problems
    assert "1.29.3" in line and "1.33.0-" in line and "1.37.0-" in line
    assert len(run.output) < 1000


def test_a_node_name_that_stands_twice_is_refused(stack):
    stack.write_text("""
config:
  slipway:kubernetesVersion: 1.36.4
  slipway:network: {cni: kube-router}
  slipway:nodes:
    cp1: {role: control-plane, address: 203.0.113.1}
    cp1: {role: control-plane, address: 203.0.113.2}
""")
    run = stack.preview(ok=False)
    assert "cp1" in run.output
    assert run.changes == {}


def test_warnings_do_not_stop_a_preview(stack):
    stack.write(values(kubernetesVersion="v1.34.3", nodes=five_nodes(cp4=control_plane(14))))
    output = stack.preview().output
    assert "1.34 reached its end of life" in output
    assert "4 control planes survive no more failures than 3" in output


def test_secrets_must_be_secret_and_nothing_else_may_be(stack):
    stack.write(values(sshPassword="hunter2"))
    stack.command("config", "set", "--secret", "--path", "ssh.user", "hunter3")
    run = stack.preview(ok=False)
    assert [line.split(": ")[0] for line in run.problems] == ["slipway:sshPassword", "slipway:ssh.user"]
    assert "hunter" not in run.output


def test_a_secret_key_is_used_and_never_shown(stack, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    key = (tmp_path / "key").read_text()
    stack.write(values())
    assert "no SSH agent" in stack.preview().output
    stack.command("config", "set", "--secret", "sshPrivateKey", stdin=key)
    output = stack.preview().output
    assert "no SSH agent" not in output
    assert key.splitlines()[2] not in output


def test_an_engine_that_is_too_old_does_not_even_destroy(stack):
    project = stack.folder / "Pulumi.yaml"
    assert f'requiredPulumiVersion: ">={sdk._OLDEST_ENGINE}"' in project.read_text()
    project.write_text(project.read_text().replace(sdk._OLDEST_ENGINE, "3.9999.0"))
    assert ">=3.9999.0" in stack.destroy(ok=False).output
