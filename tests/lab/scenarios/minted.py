"""The join credentials, as whoever can decrypt the state reads them."""

import json

from components.state import SavedCommand
from components.state.reports import CredentialsReport


def minted(stack):
    resources = json.loads(stack.export())["deployment"]["resources"]
    [outputs] = (each["outputs"] for each in resources if each["urn"].endswith("/credentials"))
    return SavedCommand(*(json.loads(outputs[key]["plaintext"]) for key in ("stdin", "stdout"))).report(
        CredentialsReport
    )
