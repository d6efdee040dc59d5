"""Kubernetes' conformance suite."""

import json
import subprocess

from tests.lab.process import progress
from tests.lab.tools import conformance

#: Most tests only wait. Ginkgo runs those that are marked Serial alone, after the others.
AT_ONCE = 8


def passes(cluster, reports, focus):
    cluster.lab.hub.add_images(conformance.registry_storage())
    programs, report = conformance.suite().folder(), reports / "e2e.json"
    report.unlink(missing_ok=True)
    ginkgo = (f"--procs={AT_ONCE}", "--label-filter=Conformance", f"--focus={focus}", "--timeout=6h", "--no-color")
    output = ("--silence-skips", f"--output-dir={reports}", f"--json-report={report.name}")
    suite = (f"--kubeconfig={cluster.kubeconfig}", "--provider=skeleton", "--disable-log-dump")
    command = [programs / "ginkgo", *ginkgo, *output, programs / "e2e.test", "--", *suite]
    with (reports / "e2e.log").open("w") as log, progress(f"Running the conformance suite (see {log.name})"):
        status = subprocess.run(command, env=cluster.environment, stdout=log, stderr=log).returncode
    [found] = json.loads(report.read_text())
    tests = [spec for spec in found["SpecReports"] if "Conformance" in (spec["LeafNodeLabels"] or [])]
    passed = [spec for spec in tests if spec["State"] == "passed"]
    not_run = [spec for spec in tests if spec["State"] in ("skipped", "pending")]
    failed = [spec for spec in found["SpecReports"] if spec["State"] not in ("passed", "skipped", "pending")]
    for spec in failed:
        name = " ".join([*(spec["ContainerHierarchyTexts"] or []), spec["LeafNodeText"] or spec["LeafNodeType"]])
        print(f"FAILED {name}\n    {' '.join(spec['Failure']['Message'].split())[:300]}")
    print(f"Conformance {conformance.VERSION}: {len(passed)} passed, {len(failed)} failed, {len(not_run)} not run.")
    return status == 0 and bool(passed)
