"""slipway mirror."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from ...objects.charts import login_for
from ..stack import CommandError, read_settings
from ..table import print_table
from . import MirrorError, images
from .files import save
from .needs import needs_of


def run(arguments: argparse.Namespace) -> int:
    stack = read_settings(arguments)
    directory: Path | None = arguments.output
    try:
        needs = needs_of(stack, arguments.arch or [], arguments.platform)
        if directory is None and arguments.json:
            print(json.dumps([dataclasses.asdict(need) for need in needs], indent=2))
        elif directory is None:
            print_table([(need.kind, need.source, need.sha256 or "") for need in needs])
        else:
            if not arguments.no_images:
                images.require_skopeo()
            for need in needs:
                if need.kind == "image" and arguments.no_images:
                    continue
                print(need.source, file=sys.stderr)
                if need.kind == "image":
                    images.save(need.source, directory / "registry")
                else:
                    save(need, directory / "files", login_for(need.source, stack.config, stack.secrets))
            print(f"The mirror is in {directory}. docs/air-gap.md says how to serve it.", file=sys.stderr)
    except MirrorError as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(f"{error.filename or directory} cannot be written ({error.strerror}).") from None
    return 0
