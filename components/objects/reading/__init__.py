"""Getting manifests and charts on the machine where Pulumi runs: files, downloads, YAML and Helm."""


class ReadError(Exception):
    """The message has the cause and the remedy. The caller adds the stack file's key."""
