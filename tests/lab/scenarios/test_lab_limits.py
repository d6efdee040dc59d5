"""A lab host must not be able to reach or change anything outside the lab."""

from pathlib import Path

import pytest

from tests.lab.process import LabError, run


def test_a_host_cannot_change_the_machine(lab):
    lab.start("w9")
    host = lab.host("w9")
    # Each would be harmless if it did get through.
    for attempt, refusal in (
        ("swapoff /no/such/swap", "Not superuser"),
        ("date --set now", "Operation not permitted"),
        ("cat /proc/sys/vm/swappiness >/proc/sys/vm/swappiness", "Read-only file system"),
    ):
        with pytest.raises(LabError, match=refusal):
            host.run(attempt)
    assert "/run/proc.sys.kernel.panic" not in Path("/proc/self/mountinfo").read_text()
    assert host.run("findmnt -no FSTYPE /proc/sys/kernel/panic") == "tmpfs\n"


def test_the_hub_has_no_way_out_and_the_lab_goes_without_a_trace(lab):
    lab.start("w9")
    assert [route.split()[0] for route in run("ip", "-n", lab.hub.netns.name, "route").splitlines()] == [
        "10.213.0.0/24"
    ]
    groups = [Path(line) for line in (lab.host("w9").folder / "cgroups").read_text().splitlines()]
    assert groups and all(group.exists() for group in groups)
    lab.remove()
    assert not [path for path in (*groups, lab.folder, *Path("/run/netns").glob("slipway-test-*")) if path.exists()]
    assert run("ip", "route") == ""
