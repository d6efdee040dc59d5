"""slipway schema."""

import argparse

from ..config.json_schema import stack_file_schema


def run(_: argparse.Namespace) -> int:
    print(stack_file_schema(), end="")
    return 0
