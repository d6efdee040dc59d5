"""From a Kubespray inventory to a stack file, and a report of what became of each variable."""


class InventoryError(Exception):
    """The command prints this error's message, with no traceback."""
