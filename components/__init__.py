"""Slipway: kubeadm clusters on hosts reachable over SSH. docs/architecture.md is the map of this package."""
