"""What Pulumi skips or rewrites in a stack file is refused, and a file that it did not read is left alone."""

import json

import pytest

from components.config import ConfigError
from components.config.stack_file import read_stack_file
from components.config.stack_location import locate_stack

VALID = """config:
  slipway:kubernetesVersion: 1.36.4
  slipway:network: {cni: kube-router}
  slipway:nodes:
    cp1: {role: control-plane, address: 203.0.113.1}
"""
CHART = VALID + "  slipway:charts:\n    a:\n      path: a\n"
WORKER = "{role: worker, address: 203.0.113.2"


def handed_over(stack):
    return {key: each.get("value", "") for key, each in json.loads(stack.command("config", "--json")).items()}


def problems(stack, texts=None):
    try:
        read_stack_file(texts or handed_over(stack), set(), locate_stack(stack.folder, stack.name))
    except ConfigError as error:
        return str(error).splitlines()
    return []


MISTAKES = {
    VALID + "slipway:manifests:\n  a: {path: a}\n": 'line 7: "slipway:manifests" is outside config:',
    VALID + "slipway:protect: true\n": "is outside config:",
    VALID + "protect: true\n": "is outside config:",
    VALID + f"w1: {WORKER}}}\n": '"w1" is outside config:',
    VALID + "  slipwya:manifests: {a: {path: a}}\n": "is given as slipwya:manifests",
    VALID + "  Slipway:backup: {keep: 3}\n": "Write slipway:backup",
    VALID + "  kubernetes:charts: {a: {path: a}}\n": "Write slipway:charts",
    VALID + "  slipway.manifests: {a: {path: a}}\n": "is not a known key",
    VALID + "  slipway:reboot: 1\n  reboot: 2\n": "is given twice",
    VALID + "  pulumi:tags:\n    a: b\n    slipway:protect: 'true'\n": "is indented under another key",
    CHART + "      values:\n        slipway:manifests: {a: {path: a}}\n": "is indented under another key",
    VALID + "---\nconfig:\n  slipway:protect: true\n": "line 8: has a second YAML document",
    VALID + "---\n  a: [\n": "has a second YAML document",
    VALID
    + f"    01: {WORKER}}}\n": 'slipway:nodes.01: is not a string to YAML, so Pulumi rewrites it (here it made "1")',
    VALID + f"    w1: {WORKER}, labels: {{1.10: a}}}}\n": "slipway:nodes.w1.labels.1.10: is not a string",
    VALID + f"    w1: {WORKER}, port: 022}}\n": "022 is the number 18",
    VALID + f"    w1: {WORKER}, instanceId: 2024-01-05}}\n": 'write "2024-01-05 00:00:00 +0000 UTC"',
    VALID + "  slipway:scheduler: {extraEnv: {SINCE: 2024-01-05}}\n": "is a date to YAML",
    VALID + "  slipway:scheduler: {extraArgs: {v: 010}}\n": "010 is the number 8",
    CHART + "      values: {public: no}\n": "slipway:charts.a.values.public: no is a string to Pulumi",
    CHART + "      values: {a: [{b: Off}]}\n": "slipway:charts.a.values.a[0].b: Off is a string to Pulumi",
    CHART + "      values: {image: {tag: 1.10}}\n": "slipway:charts.a.values.image.tag: is not a string",
    CHART + "      patches: [{kind: Pod, merge: {spec: {hostNetwork: no}}}]\n": "Write true or false",
    VALID + "  slipway:kubelet: {config: {failSwapOn: no}}\n": "Give true or false",
    VALID + "  slipway:containerd: {config: {plugins: {a: {disable: yes}}}}\n": "Write true or false",
    "x-values: &values {public: no}\n" + CHART + "      values: {<<: *values, a: 1}\n": "values.public: no is",
}


def test_each_mistake_gets_one_line(stack):
    for text, says in MISTAKES.items():
        stack.write_text(text)
        lines = problems(stack)
        assert len(lines) == 1 and says in lines[0], text


#: With the remedies of those mistakes.
UNUSUAL = f"""
x-notes: {{owner: ops}}
worker: &worker {{role: worker, address: 203.0.113.9}}
{CHART}      values: {{public: false, word: "no", y: 1, tcp: {{5432: db}}, mode: 0644, r: 0.50, tag: "1.10", a: null}}
  slipway:protect: no
  reboot: 1
  slipway:etcd: {{extraArgs: {{quota-backend-bytes: 8_000_000_000, proxy: off}}}}
  aws:region: eu-north-1
  proxmox:ssh: {{agent: true}}
---
# Nothing follows.
""".replace(
    "  slipway:charts",
    """    "01": {<<: *worker, instanceId: "2024-01-05 00:00:00 +0000 UTC", labels: {country: no}}
    2: {<<: *worker, address: 203.0.113.8, instanceId: "2024-01-05"}
  slipway:charts""",
)


def test_an_unusual_file_is_accepted_and_is_still_checked(stack):
    stack.write_text(UNUSUAL)
    assert problems(stack) == []
    stack.write_text(UNUSUAL.replace('"no"', "no").replace("\n", "\r\n"))
    [line] = problems(stack)
    assert "values.word" in line


def test_a_project_of_another_name_needs_the_prefix_and_may_hold_keys_itself(stack):
    stack.write_text(VALID + "slipway:protect: true\n")
    texts = handed_over(stack) | {"slipway:reboot": "1", "shop:backup": "{}", "shop:owner": "ops"}
    (stack.folder / "Pulumi.yaml").write_text("name: shop\nstackConfigDir: stacks\nconfig: {slipway:reboot: 1}\n")
    without_prefix, outside = problems(stack, texts)
    assert "Write slipway:backup" in without_prefix and "is outside config:" in outside


def test_keys_of_an_environment_are_accepted_beside_those_of_the_file(stack):
    stack.write_text(CHART + "      values: {a: 1}\n")
    texts = handed_over(stack) | {"slipway:protect": "true"}
    texts["slipway:charts"] = json.dumps({"a": {"path": "a", "values": {"a": 1, "public": "no"}}})
    text = "environment: [shared]\n" + CHART + "      values: {a: 1}\n"
    stack.write_text(text)
    assert problems(stack, texts) == []
    stack.write_text(text + "slipway:manifests: {a: {path: a}}\n")
    assert len(problems(stack, texts)) == 1


@pytest.mark.parametrize(
    "other",
    [VALID.replace("113.1", "113.7"), VALID.replace("cp1", "cp7"), VALID + "  slipway:manifests: {a: {path: a}}\n"],
    ids=["address", "name", "key"],
)
def test_a_file_that_pulumi_did_not_read_is_left_alone(stack, other):
    stack.write_text(other)
    texts = handed_over(stack)
    stack.write_text(VALID + "slipway:manifests: {a: {path: a}}\n")
    assert problems(stack, texts) == []


def test_preview_checks_the_file_that_it_was_given(stack):
    stack.write_text(VALID)
    good, bad = stack.file.read_text(), stack.file.read_text() + "slipway:manifests: {a: {path: a}}\n"
    stack.file.write_text(bad)
    run = stack.preview(ok=False)
    assert "Pulumi.test.yaml, line 7" in run.problems[0] and run.changes == {}

    (stack.folder / "other.yaml").write_text(good)
    assert stack.preview("--config-file", "other.yaml").changes

    stack.file.write_text(good)
    (stack.folder / "other.yaml").write_text(bad)
    assert "other.yaml, line 7" in stack.preview("--config-file=other.yaml", ok=False).problems[0]
