import subprocess
import sys

from tests.lab.folders import CHECKOUT

PROGRAM = """
import pulumi
from components.resources.commands import Commands
from components.state import ClusterState

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args): return args.name, {}
    def call(self, args): return {}

pulumi.runtime.set_mocks(Mocks())

@pulumi.runtime.test
def chain():
    commands, last = Commands(pulumi.ComponentResource("test:index:Roll", "roll"), ClusterState(name="roll")), []
    for number in range(1500):
        last = [commands.record(str(number), "", last)]
    return last[0].id.apply(print)

chain()
"""


def test_steps_can_follow_each_other_as_those_of_500_workers_do_one_at_a_time():
    result = subprocess.run([sys.executable, "-c", PROGRAM], cwd=CHECKOUT, capture_output=True, text=True, timeout=300)
    assert result.stdout == "roll/1499\n", result.stderr[-500:]
