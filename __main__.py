"""The Pulumi program: one cluster, as the stack file describes it."""

import signal

from components.resources import deploy_stack

# When a step fails the engine interrupts this program, and Python's traceback would bury the step's own message.
signal.signal(signal.SIGINT, signal.SIG_DFL)

deploy_stack()
