"""The Pulumi program: one cluster, as the stack file describes it."""

from components import deploy

deploy()
