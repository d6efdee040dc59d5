"""Where the development tools keep things."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
VIRTUALENV = CHECKOUT / ".venv"
#: Small things that belong to this checkout: links to the tools, and Pulumi's home.
SCRATCH = CHECKOUT / ".dev"
#: Downloads and builds, shared by all checkouts.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slipway-dev"
