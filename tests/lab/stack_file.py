"""stacks/Pulumi.lab.yaml, which is the user's to edit but for the checksums of the lab's binaries."""

import re
import textwrap
from typing import Any

import yaml

from .folders import CHECKOUT
from .process import LabError, say
from .tools.files import artifact_settings

_FILE = CHECKOUT / "stacks" / "Pulumi.lab.yaml"


def lab_settings() -> dict[str, Any]:
    """By key, without the `slipway:` prefix."""
    try:
        config = yaml.safe_load(_FILE.read_text())["config"]
        return {key.removeprefix("slipway:"): value for key, value in config.items()}
    except (OSError, yaml.YAMLError, LookupError, TypeError, AttributeError) as error:
        raise LabError(f"stacks/{_FILE.name} cannot be read: {error}") from None


def update_checksums() -> None:
    wanted = artifact_settings()
    if lab_settings().get("artifacts") != wanted:
        block = textwrap.indent(yaml.safe_dump({"slipway:artifacts": wanted}, default_flow_style=None, width=200), "  ")
        text, found = re.subn(r"(?m)^  slipway:artifacts:.*\n(    .*\n)*", block, _FILE.read_text())
        if not found:
            raise LabError(f"stacks/{_FILE.name} has no slipway:artifacts. Restore it from git.")
        _FILE.write_text(text)
        say(f"Wrote the checksums of this machine's lab binaries to stacks/{_FILE.name}.")
