"""The real program under Pulumi's mock monitor: no engine, no provider, no host and no tool.

runs.py is what tests use. It hands each run to program.py, where monitor.py plays the engine.
record.py turns a run into text, and test_goldens.py compares that with golden/.
"""
