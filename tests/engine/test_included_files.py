"""An included file means what the same text means to Pulumi, and Pulumi secrets stay secret in a preview."""

import json
import re

from components.config.includes import as_text
from components.config.stack_yaml import compose, entries, value_of
from tests.files import config_map, write_chart
from tests.samples import control_plane, values

SCALARS = """null Null ~ true True TRUE yes no on off y n 0 -0 +1 12 012 0644 09 0o17 0x1f 0b11
    1_000 1.0 1.10 .5 5. 1e3 1E-2 1.2.3 1:30 12e 1_ _1 2024-01-02 2024-1-2 2024-13-01 2024-01-02T03:04:05Z
    10.0.0.0/8 20% 0% 100m = 9007199254740993 0X1F"""


def test_values_are_read_as_pulumi_reads_them(stack):
    listed = "".join(f"      - {each}\n" for each in (*SCALARS.split(), "'1'", '"no"', "!!str 12", "", "|\n        a"))
    text = f"config:\n  slipway:a:\n    list:\n{listed}    keys: {{01: a, 1.50: b, true: c, <<: {{d: 1}}}}\n"
    stack.write_text(text + "  slipway:b: 1.30\n  slipway:c: 010\n  slipway:d: yes\n")
    theirs = {key: each["value"] for key, each in json.loads(stack.command("config", "--json")).items()}
    del theirs["pulumi:disable-default-providers"]
    [config] = (node for key, node in entries(compose(stack.file.read_bytes())) if key.value == "config")
    ours = {key.value: as_text(value_of(node)) for key, node in entries(config)}
    assert json.loads(ours.pop("slipway:a")) == json.loads(theirs.pop("slipway:a")) and ours == theirs


def test_a_preview_shows_the_plan_first_and_no_secret_shell_source_or_packed_file(stack):
    write_chart(stack.folder / "app", config_map("settings", login="{{ printf `u:%s` .Values.password | b64enc }}"))
    stack.write(
        values(nodes={"cp1": control_plane(11)}, charts={"app": {"path": "app"}}, kubelet={"config": {"maxPods": 57}})
    )
    for path in ("charts.app.values.password", "secrets.db.data.password", 'hosts.files["/etc/a.conf"].content'):
        stack.command("config", "set", "--secret", "--path", path, stdin="hunter2")
    output = stack.preview().output
    assert output.index("To build a cluster of Kubernetes 1.36.4 on cp1.") < output.index("command:")
    assert re.search(r"maxPods *: 57", output) and "cluster/db" in output
    assert not re.search(r"hunter2|dTpodW50ZXIy|aHVudGVyMg|H4sI|\(\) \{|\$\{\w+:\?\}", output)
