"""For developers: adds each new patch release of Kubernetes to the catalog, with its published checksums.

    .venv/bin/python -m components.cli.refresh_catalog [PROGRAM=VERSION]...

An argument such as containerd=2.3.7 adds that release too. No default and no known checksum changes.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from .. import catalog
from . import published
from .stack import CommandError

CATALOG = Path(catalog.__file__).with_name("catalog.json")
Release = tuple[str, str]


def main(arguments: list[str], file: Path = CATALOG) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("releases", nargs="*", type=_release, metavar="PROGRAM=VERSION")
    named = parser.parse_args(arguments).releases
    text = file.read_text()
    known = json.loads(text)["downloads"]
    try:
        wanted = dict.fromkeys([*_kubernetes_releases(), *named])
        new = [(program, version) for program, version in wanted if version not in known[program]["sha256"]]
        for program, version in new:
            text = _with_release(text, program, version, published.checksums(program, version))
    except CommandError as error:
        print(f"{error} The catalog is unchanged.", file=sys.stderr)
        return 2
    file.write_text(text)
    print("\n".join(f"Added {program} {version}." for program, version in new) or "The catalog is current.")
    return 0


def _release(text: str) -> Release:
    found = re.fullmatch(r"(.+)=v?([0-9]+\.[0-9]+\.[0-9]+)", text)
    if not found or found[1] not in catalog.RUNTIME_PROGRAMS:
        programs = ", ".join(catalog.RUNTIME_PROGRAMS)
        raise argparse.ArgumentTypeError(f"{text} is not PROGRAM=X.Y.Z, with one of {programs}.")
    return found[1], found[2]


def _kubernetes_releases() -> list[Release]:
    """Returns every patch up to the newest, so that no minor's range has a gap."""
    releases = []
    for minor in catalog.minors():
        url = f"https://dl.k8s.io/release/stable-{minor}.txt"
        newest = re.fullmatch(rf"v{re.escape(minor)}\.([0-9]+)", published.read_text(url).strip())
        if not newest:
            raise CommandError(f"{url} does not name a release of {minor}.")
        for patch in range(int(newest[1]) + 1):
            releases += [(program, f"{minor}.{patch}") for program in catalog.KUBERNETES_PROGRAMS]
    return releases


def _with_release(text: str, program: str, version: str, checksums: dict[str, str]) -> str:
    """Edits the text, so that the file keeps its layout: one line for each release, newest first."""
    releases = json.loads(text)["downloads"][program]["sha256"] | {version: checksums}
    newest_first = sorted(releases, key=catalog.numbers, reverse=True)
    lines = ",\n".join(f'        "{each}": {json.dumps(releases[each])}' for each in newest_first)
    opening = '"sha256": {\n'
    start = text.index(opening, text.index(f'"{program}": {{', text.index('"downloads"'))) + len(opening)
    return text[:start] + lines + text[text.index("\n      }", start) :]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
