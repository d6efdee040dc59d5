"""The Pulumi program: one cluster, as the stack file describes it."""

import gc
import signal

from components.resources import deploy_stack

# When a step fails the engine interrupts this program, and Python's traceback would bury the step's own message.
signal.signal(signal.SIGINT, signal.SIG_DFL)
# The schemas of CRDs are a great many small objects that live to the end, and collecting would walk them over and over.
gc.set_threshold(200_000)

deploy_stack()
# Nor need they be walked when the program ends.
gc.freeze()
