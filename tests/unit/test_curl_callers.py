"""Every script of a host runs curl as host/lib/curl.sh says."""

import re

from components.transport.scripts import HOST, script, with_libraries

NAMES = [path.relative_to(HOST).as_posix() for path in HOST.rglob("*.sh")]


def test_only_the_library_runs_curl_itself():
    direct = {name for name in NAMES if re.search(r"\bcurl +[-\"$]", script(name))}
    # The removal check has no library. It gives curl no file, and wants no output.
    assert direct == {"lib/curl.sh", "reset/removal-check.sh"}


def test_each_caller_has_the_library_and_gives_its_files_as_pipes():
    callers = [name for name in NAMES if "run_curl " in script(name)]
    assert len(callers) > 5
    for name in callers:
        assert "lib/curl.sh" in with_libraries(name), name
        for command in re.findall(r"run_curl .*", script(name).replace("\\\n", "")):
            assert not re.search(r" (--cacert|--cert|--key|--config|-K|--output|-o) (?!<\(|/dev/null)", command), name
