"""States that a release really left, each with its stack's values and files. Every later release must open them.

tests/lab/scenarios/record_states.py made them. Their secrets and their machine's paths are replaced.
"""

import json
import re
from pathlib import Path

from tests.files import write
from tests.lab.folders import CHECKOUT
from tests.lab.process import run
from tests.pulumi_stack import Stack

FOLDER = Path(__file__).with_name("format-1")
NAMES = ("fresh", "failed-step", "addons", "mid-upgrade")
_SECRETS = {
    r"(?s)-----BEGIN OPENSSH PRIVATE KEY-----.*?-----END OPENSSH PRIVATE KEY-----": "replaced",
    r"client-certificate-data: \S+\n\s*client-key-data: \S+": "token: replaced",
    r"(?m)^(token|certificate_key|encryption_keys|secret)=\S+$": r"\1=replaced",
    r"client-certificate-data: \S+\n\s*<sealed \w+>": "token: replaced",
    r"<sealed \w+>": "token=replaced",
    # A join's stdin, which holds the token.
    r"(?m)^stdin=\$\(printf %s \S+": "stdin=$(printf %s replaced",
}


def save(name, cluster, files):
    state = json.loads(cluster.export())
    del state["deployment"]["secrets_providers"]
    for resource in state["deployment"]["resources"]:
        for key in ("sourcePosition", "stackTrace"):
            resource.pop(key, None)
    text = json.dumps({"values": cluster.values, "files": files, "state": _without_secrets(state)}, indent=1)
    for path, stand_in in ((cluster.lab.folder, "@PROJECT@"), (cluster.folder, "@PROJECT@"), (CHECKOUT, "@CHECKOUT@")):
        text = text.replace(str(path), stand_in)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.json").write_text(f"{text}\n")


def _without_secrets(value):
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    if isinstance(value, dict):
        if "plaintext" in value:
            return value | {"plaintext": json.dumps(_without_secrets(json.loads(value["plaintext"])))}
        return {key: _without_secrets(item) for key, item in value.items()}
    if isinstance(value, str):
        for pattern, replacement in _SECRETS.items():
            value = re.sub(pattern, replacement, value)
    return value


def restore(name, folder):
    """A stack with that state. Its hosts and its API server do not answer."""
    saved = json.loads((FOLDER / f"{name}.json").read_text().replace("@PROJECT@", str(folder)))
    stack = Stack(folder, saved["values"])
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", saved["values"]["ssh"]["privateKeyFile"])
    for file, text in saved["files"].items():
        write(folder / file, text)
    empty = json.loads(stack.export())["deployment"]
    saved["state"]["deployment"]["secrets_providers"] = empty["secrets_providers"]
    stack.command("stack", "import", stdin=json.dumps(saved["state"]))
    return stack
