"""One type for each step: its script, its inputs and its result. docs/development.md says how to add one."""
