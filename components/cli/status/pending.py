"""What `pulumi up` has left to do. Only the program knows all of it, so this asks Pulumi for a preview."""

import json
import os
import subprocess
from collections.abc import Iterator
from typing import Any

_SECONDS = 600
_LISTED = 6


def pending_work(stack: str | None) -> Iterator[str]:
    updates = _pulumi(stack, "stack", "history", "--page-size", "20") or []
    # A `destroy` that was refused has left nothing to do.
    last: dict[str, Any] = next((update for update in updates if update.get("kind") == "update"), {})
    if last.get("result") == "failed":
        yield "the last `pulumi up` failed. Fix its cause, and run it again."
    yield from problems_in_preview(_pulumi(stack, "preview"))


def problems_in_preview(preview: Any) -> Iterator[str]:
    if not preview:
        yield "`pulumi preview` gave no answer, so edits of the stack file were not checked. Run it to see why."
        return
    errors = [each["message"] for each in preview.get("diagnostics", []) if each.get("severity") == "error"]
    if errors:
        lines = errors[0].removeprefix("error: ").splitlines()
        yield f"`pulumi preview` fails: {' '.join(line.strip() for line in lines[:2])[:400]}"
        return
    changed = (step["urn"] for step in preview.get("steps", []) if step["op"] not in ("same", "read", "refresh"))
    names = list(dict.fromkeys(urn.split("::", 3)[3].removeprefix("cluster/") for urn in changed))
    if names:
        more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        yield f"has changes that are not applied: {', '.join(names[:_LISTED])}{more}. Run `pulumi up`."


def _pulumi(stack: str | None, *arguments: str) -> Any:
    """Returns None if Pulumi printed no JSON. A preview that fails still prints some."""
    command = ["pulumi", *arguments, "--json", "--non-interactive", *(["--stack", stack] if stack else [])]
    # A self-managed backend would otherwise serialise the whole state at each step, even of a preview.
    environment = os.environ | {"PULUMI_SKIP_CHECKPOINTS": "true"}
    nothing = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdin=nothing, stdout=subprocess.PIPE, stderr=nothing) as process:
        try:
            return json.loads(process.communicate(timeout=_SECONDS)[0])
        except subprocess.TimeoutExpired:
            process.terminate()
        except ValueError:
            pass
    return None
