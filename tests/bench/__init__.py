"""./dev bench: the speed and size targets, on a lab of their own. docs/performance.md has the figures."""
