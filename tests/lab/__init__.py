"""The lab: real hosts in namespaces of this machine, the `./dev` command, and the tests that need them."""
