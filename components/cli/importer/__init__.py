"""From a Kubespray inventory to a stack file, and a report of what became of each variable."""


class InventoryError(Exception):
    """Shown as its message alone."""
