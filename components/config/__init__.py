"""The stack file: its models, the rules between its keys, and the messages for what is wrong with it."""

from .models import ClusterConfig
from .nodes import NodeConfig
from .parse import parse
from .problems import ConfigError, Problem

__all__ = ["ClusterConfig", "ConfigError", "NodeConfig", "Problem", "parse"]
