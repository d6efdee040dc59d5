"""Finds the stack file of this run. Pulumi does not tell a program which file it has read."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

import yaml

#: Pulumi looks for the project file in this order. A stack file has the same suffix.
_SUFFIXES = (".json", ".yaml", ".yml")
_FLAG = "--config-file"


@dataclass(frozen=True)
class StackLocation:
    project: str
    #: The likely file. stack_text.py compares it with Pulumi's values, and ignores the file if they differ.
    file: Path
    #: The keys under `config:` in the project file, which every stack is handed too.
    project_keys: tuple[str, ...] = ()


def locate_stack(program: Path, stack: str) -> StackLocation | None:
    """`program` is the program's directory: the project's, or one beneath it if the project sets `main`."""
    for root, suffix in itertools.product((program, *program.parents), _SUFFIXES):
        try:
            project = yaml.safe_load((root / f"Pulumi{suffix}").read_bytes())
        except (OSError, yaml.YAMLError):
            continue
        directory, keys = project.get("stackConfigDir") or "", project.get("config") or {}
        if isinstance(keys, str):
            # `config: DIRECTORY` is Pulumi's older spelling of stackConfigDir.
            directory, keys = keys, {}
        file = _named_by_flag() or root / directory / f"Pulumi.{stack}{suffix}"
        return StackLocation(str(project["name"]), file, tuple(keys))
    return None


def _named_by_flag() -> Path | None:
    """Reads --config-file from the command line of the `pulumi` that runs this program. This needs /proc."""
    process = Path("/proc", str(os.getppid()))
    try:
        while Path(_command_line(process)[0]).name != "pulumi":
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            process = Path("/proc", parent)
        arguments, directory = _command_line(process), (process / "cwd").readlink()
    except OSError:
        return None
    named = os.environ.get("PULUMI_OPTION_CONFIG_FILE")
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=True):
        if argument == _FLAG:
            named = following
        elif argument.startswith(f"{_FLAG}="):
            named = argument.removeprefix(f"{_FLAG}=")
    return directory / named if named else None


def _command_line(process: Path) -> list[str]:
    return os.fsdecode((process / "cmdline").read_bytes()).split("\0")
