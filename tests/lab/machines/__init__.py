"""The lab's machines: hosts in Linux namespaces, and the hub that joins them."""
