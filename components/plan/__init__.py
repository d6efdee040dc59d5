"""From the config and the state: what must change, and what is refused. It knows no shell text and no resource."""

from .plan import Plan

__all__ = ["Plan"]
