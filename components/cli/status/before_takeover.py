"""slipway status for a stack that has `adopt` and no cluster yet: what `up` would find, and what it would refuse."""

import json

from ...config.stack_file import StackFile
from ...plan.takeover import differences
from ...plan.takeover.found import describe
from ..stack import CommandError
from ..survey import survey_hosts
from ..table import print_table


def report(file: StackFile, as_json: bool) -> int:
    config = file.config
    surveys = survey_hosts(file, config.online)
    if not surveys[config.first]:
        raise CommandError(
            f"This stack has no cluster yet, and {config.first} has none of another tool. Run `pulumi up`."
        )
    problems = [str(each) for each in differences.problems(config, describe(surveys, config.first))]
    nodes = {
        name: {
            "version": survey.version_of("kubelet"),
            "containerd": survey.version_of("containerd"),
            "etcd": "service" if survey.has_etcd_service else "static pod" if survey.runs_etcd else "",
        }
        for name, survey in surveys.items()
    }
    if as_json:
        print(json.dumps({"ok": not problems, "nodes": nodes, "problems": problems}, indent=2))
    else:
        rows = [(name, *(value or "-" for value in node.values())) for name, node in nodes.items()]
        print_table([("NODE", "VERSION", "CONTAINERD", "ETCD"), *rows])
        print("", *(problems or ["The stack file describes this cluster. `pulumi up` takes it over."]), sep="\n")
    return int(bool(problems))
