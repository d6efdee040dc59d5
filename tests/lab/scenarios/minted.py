"""The join credentials, as whoever can decrypt the state reads them."""

import json

from components.plan.history import parse_report
from components.plan.sealing import unsealed


def minted(stack):
    resources = json.loads(stack.export())["deployment"]["resources"]
    [outputs] = (each["outputs"] for each in resources if each["urn"].endswith("/credentials"))
    return parse_report(unsealed(*(json.loads(outputs[key]["plaintext"]) for key in ("stdin", "stdout"))))
