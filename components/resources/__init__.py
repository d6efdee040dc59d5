"""The Pulumi resources. No other package imports Pulumi."""

from .cluster import Cluster
from .stack import deploy_stack

__all__ = ["Cluster", "deploy_stack"]
