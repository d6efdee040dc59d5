"""`include` and `nodePools`: how settings merge, and where a mistake is said to be."""

from pathlib import Path

import pytest

from components.config import ConfigError, parse
from components.config.includes import as_text
from components.config.stack_file import read_stack_file
from components.config.stack_location import StackLocation
from components.config.stack_yaml import compose, entries, secure_paths, value_of
from tests.files import write
from tests.samples import five_nodes, values, worker

STACK = """config:
  slipway:include: [stacks/common.yaml]
  slipway:kubernetesVersion: 1.36.4
  slipway:nodes:
    cp1: {role: control-plane, address: 203.0.113.11}
    w1: {pool: gpu, address: 203.0.113.101}
"""
COMMON = """nodePools:
  gpu:
    role: worker
    labels: {pool: gpu}
"""


def read(stack=STACK, **files):
    for name, text in ({"common": COMMON} | files).items():
        path = Path("stacks", f"{name}.yaml")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    file = Path("stacks/Pulumi.test.yaml")
    write(file, stack)
    [(_, config)] = entries(compose(stack.encode()))
    texts = {
        key.value: as_text(value_of(node)).replace('{"secure": "v1:x"}', '"hunter2"') for key, node in entries(config)
    }
    secret = [key.value for key, node in entries(config) if any(secure_paths(node, ("",)))]
    return read_stack_file(texts, secret, StackLocation("slipway", file.absolute()))


def problems(*arguments, **files):
    with pytest.raises(ConfigError) as refused:
        read(*arguments, **files)
    return str(refused.value).splitlines()


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_later_files_win_and_the_stack_wins_over_all():
    stack = STACK.replace("common.yaml]", "common.yaml, stacks/site.yaml]") + "  slipway:timeouts: {drain: 3}\n"
    common = COMMON + "timeouts: {drain: 1, ready: 1, reboot: 1}\nforceDrain: [cp1]"
    config = read(stack, common=common, site="timeouts: {drain: 2, ready: 2}\nforceDrain: [w1]").config
    assert (config.timeouts.reboot, config.timeouts.ready, config.timeouts.drain) == (1, 2, 3)
    assert config.force_drain == ["w1"] and config.nodes["w1"].labels == {"pool": "gpu"}


def test_a_file_that_two_others_include_does_not_undo_the_first_of_them():
    stack = STACK.replace("common.yaml]", "a.yaml, stacks/b.yaml]")
    both = "include: [stacks/common.yaml]\n"
    assert read(stack, common=COMMON + "reboot: 1", a=both + "reboot: 2", b=both).config.reboot == 2


@pytest.mark.parametrize(
    "text",
    [
        "slipway:" + COMMON,
        "config:\n  slipway:" + COMMON.replace("\n ", "\n   "),
        "---\n" + COMMON + "...\n",
        "x-labels: &labels {pool: gpu}\n" + COMMON.replace("{pool: gpu}", "{<<: *labels}"),
        COMMON.replace("\n", "\r\n").encode("utf-8-sig"),
        COMMON.encode("utf-16"),
    ],
)
def test_a_file_reads_the_same_however_it_is_written(text):
    assert read(common=text).config == read().config


@pytest.mark.parametrize(
    ("common", "says"),
    [
        (COMMON + "    taints: [gpu]", "slipway:nodePools.gpu.taints[0]: "),
        (COMMON + "    lables: {}", "slipway:nodePools.gpu.lables: is not a known key. The nearest is labels."),
        (COMMON + "    kubelet: {config: {maxPod: 1}}", "slipway:nodePools.gpu.kubelet.config.maxPod: is not a field"),
        (COMMON + "    address: 203.0.113.5", "slipway:nodePools.gpu.address: is not a known key"),
        (COMMON + "reboot: soon", 'slipway:reboot: is "soon". Give a whole number.'),
        (COMMON + "charts: {a: {path: a, values: {tag: 1.10}}}", "Put it in quotes."),
        (COMMON + "charts: {a: {path: a, values: {b: no}}}", "Write true or false"),
        (COMMON + "sudoPassword: x", "slipway:sudoPassword: is a secret, which only a stack file can hold"),
        (COMMON + "charts: {a: {path: a, values: {b: {secure: v1:x}}}}", "only a stack file can hold"),
        (COMMON + "include: [stacks/gone.yaml]", '"stacks/gone.yaml" cannot be read (No such file or directory)'),
        (COMMON + "include: [other.yaml]", "There is a stacks/other.yaml."),
        (COMMON + "include: stacks/other.yaml", "is not a list"),
        (COMMON + "include: [stacks]", "is not a file"),
        (COMMON + "include: [stacks/Pulumi.test.yaml]", "makes a circle: stacks/Pulumi.test.yaml includes"),
        (COMMON + "include: [./stacks/../stacks/common.yaml]", "makes a circle: stacks/common.yaml includes"),
        (COMMON + "nodePools: {}", 'repeats the key "nodePools" of line 1'),
        (COMMON + "slipway:nodePools: {}", 'repeats the key "nodePools" of line 1'),
        (COMMON + "aws:region: x", '"aws:region" is not Slipway\'s key'),
        (COMMON + "  slipway:protect: true", "is indented under another key"),
        (COMMON + "\treboot: 1", "Indent with spaces"),
        (COMMON + "--- {reboot: 1}", "has a second YAML document"),
        (COMMON + "reboot: !vault x", 'has the tag "!vault"'),
        (COMMON + "charts: &a {b: *a}", "or holds itself"),
        (COMMON.encode() + b"# caf\xe9", "Save the file as UTF-8"),
    ],
)
def test_a_mistake_in_an_included_file_gets_one_line_with_that_file_and_its_line(common, says):
    stack = STACK + "    w2: {pool: gpu, address: 203.0.113.102}\n"
    [line] = problems(stack, common=common, other="")
    assert says in line and "stacks/common.yaml, line 5" in line


def test_a_mistake_is_placed_in_the_file_whose_value_wins():
    [line] = problems(STACK + "  slipway:timeouts: {drain: 0}\n", common=COMMON + "timeouts: {drain: 5}")
    assert line.endswith("(stacks/Pulumi.test.yaml, line 7)")
    [line] = problems(STACK.replace("pool: gpu", "pool: gpus"))
    assert line.endswith('"gpus" is not in nodePools. The nearest is gpu. (stacks/Pulumi.test.yaml, line 6)')


def test_aliases_that_explode_are_refused_without_being_followed():
    lines = ["x-0: &a0 [1, 1]", *(f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30))]
    assert "more than 1,000,000 values" in problems(common="\n".join(lines))[0]
    assert "nested more than 100 deep" in problems(common="a:\n " + "- " * 200 + "b")[0]
    assert "stacks/common.yaml, line 1: " in problems(common="a: " + "[" * 200_000)[0]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("charts: {a: {path: {secure: v1:x}}}", "slipway:charts.a.path: holds a secure value"),
        ("secrets: {db: {data: {password: hunter2}}}", "slipway:secrets.db: holds no Pulumi secret"),
        ("secrets: {db: {data: {a: {secure: v1:x}, password: 0123}}}", "slipway:secrets.db.data.password: is a number"),
    ],
)
def test_a_secret_is_refused_where_it_would_be_plain_and_required_where_it_must_not(text, says):
    [line] = problems(f"{STACK}  slipway:{text}\n")
    assert line.startswith(says) and "hunter2" not in line and "83" not in line


def test_a_secret_file_is_private_unless_it_has_a_mode():
    files = '{/a: {content: {secure: v1:x}}, /b: {content: x}, /c: {content: {secure: v1:x}, mode: "0640"}}'
    config = read(f"{STACK}  slipway:hosts: {{files: {files}}}\n").config
    assert {path: file.mode for path, file in config.hosts_of("w1").files.items()} == {
        "/a": "0600",
        "/b": "0644",
        "/c": "0640",
    }


def test_the_cluster_then_the_pool_then_the_node():
    def layer(name, **more):
        hosts = {"packages": [name], "openPorts": [f"{len(name)}/tcp"], "files": {"/a": {"content": name}}}
        return {"hosts": hosts, "kubelet": {"extraArgs": {"v": name, name: "1"}}, **more}

    pool = layer("pool", role="worker", taints=["a:NoSchedule"], reboot=2)
    node = layer("own", pool="gpu", address="203.0.113.101", taints=[], reboot=1)
    config = parse(values(nodePools={"gpu": pool}, nodes=five_nodes(w1=node), **layer("cluster")))
    hosts = config.hosts_of("w1")
    assert hosts.packages.by_manager()["dnf"] == ["cluster", "own", "pool"]
    assert hosts.open_ports == ["7/tcp", "4/tcp", "3/tcp"] and hosts.files["/a"].data == b"own"
    assert config.kubelet_flags_of("w1") == {"cluster": ["1"], "own": ["1"], "pool": ["1"], "v": ["own"]}
    assert (config.nodes["w1"].taints, config.nodes["w1"].reboot) == ([], 3)
    assert config.hosts_of("w2").packages.by_manager()["apt"] == ["cluster"]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"rollout": {"only": []}}, "rollout.only: is empty"),
        ({"rollout": {"only": ["cp11"]}}, "cp11 is no node and no pool. The nearest is cp1."),
        ({"rollout": {"only": ["w1"]}, "nodePools": {"w1": {}}}, "w1 is both a node and a pool"),
        ({"hooks": {"beforeDrain": {"command": "./gone.sh now"}}}, '"./gone.sh" cannot be read'),
        ({"hooks": {"beforeDrain": {"command": "./plain.sh"}}}, "is not executable"),
        ({"hooks": {"beforeDrain": {"command": "./windows.sh", "runOn": "node"}}}, "has Windows line endings"),
        ({"hosts": {"packages": ["-o", "a"]}}, '"-o" is not a package\'s name'),
        ({"hosts": {"packages": "open-iscsi"}}, "hosts.packages: is not a list"),
        ({"hosts": {"openPorts": [9100]}}, "Write it like 9100/tcp"),
        ({"hosts": {"files": {"/a": {"content": "", "mode": 420}}}}, "Write it in quotes"),
        ({"hosts": {"files": {"/a": {}}}}, "Give exactly one of source and content"),
        ({"hosts": {"files": {"/a": {"source": "large"}}}}, "is larger than 1 MiB"),
        ({"hosts": {"files": {"/a": {"content": ""}, "/a/b": {"content": ""}}}}, "is inside /a, which is a file"),
        ({"hosts": {"files": {"/etc/containerd/config.toml": {"content": ""}}}}, "is Slipway's or Kubernetes' own"),
        ({"hosts": {"files": {"/etc/../etc/a": {"content": ""}}}}, "is not a plain path"),
        ({"hosts": {"dataDirs": {"containerd": "/data", "kubelet": "/data/k"}}}, "is in that of containerd"),
        ({"hosts": {"dataDirs": {"etcd": "/var/lib/etcd/x"}}}, "is where the data is by default"),
        ({"kubelet": {"extraArgs": {"root-dir": "/data"}}}, "root-dir is set by Slipway"),
        (
            {"apiServer": {"files": {"a-file": {"content": ""}}, "extraArgs": {"a-file": "x"}}},
            "is in apiServer.extraArgs",
        ),
        ({"coredns": {"zones": {"local": ["203.0.113.53"]}}}, "would take names of the cluster's own"),
        ({"coredns": {"zones": {"a.example": ["a } b"]}}}, "is not a DNS server"),
        ({"coredns": {"resources": {"limits": {"memory": "300MB"}}}}, "is not a quantity"),
        ({"registries": {"ghcr.io": {}}}, "would do nothing"),
        ({"backup": {"encryptTo": "plain.sh"}}, "is not a public RSA key"),
        ({"nodes": five_nodes(w1=worker(101, annotations={"slipway/taints": ""}))}, "Slipway uses that prefix"),
    ],
)
def test_a_wrong_setting_of_a_fleet_gets_one_line(changes, says):
    Path("plain.sh").write_text("#!/bin/sh\n")
    Path("windows.sh").write_bytes(b"#!/bin/sh\r\n")
    Path("large").write_bytes(bytes(2**20 + 1))
    with pytest.raises(ConfigError) as refused:
        parse(values(**changes))
    [problem] = refused.value.problems
    assert says in str(problem)
