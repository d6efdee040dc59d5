"""Connections that this process itself holds."""
