"""`./dev conformance`: tests that others wrote, on a lab cluster with Slipway's defaults."""

#: Each is a module here. The CIS checks come first, so that they see a cluster that no test has changed.
SUITES = ("cis", "e2e")
