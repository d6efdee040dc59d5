"""The Pulumi resources. No other subpackage imports Pulumi."""

from .stack import deploy_stack

__all__ = ["deploy_stack"]
