"""The Pulumi program: one cluster, as the stack file describes it."""

import gc
import signal

# Modules and CRDs are a great many objects that live to the end, and collecting would walk them over and over.
gc.set_threshold(200_000)
# When a step fails the engine interrupts this program, and Python's traceback would bury the step's own message.
signal.signal(signal.SIGINT, signal.SIG_DFL)

from components.resources import deploy_stack  # noqa: E402

deploy_stack()
# Nor need they be walked when the program ends.
gc.freeze()
