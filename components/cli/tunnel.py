"""slipway tunnel."""

import argparse
import sys

from ..plan import endpoint
from ..steps.session import relay_to_api, saved_keys
from ..transport import tunnel
from .stack import CommandError, open_stack


def run(arguments: argparse.Namespace) -> int:
    plan = open_stack(arguments).plan
    if not plan.config.tunnels:
        raise CommandError(f"This stack reaches its API at {endpoint.url(plan.config)}. See apiEndpoint.tunnel.")
    port = endpoint.tunnel_port(plan.config, plan.cluster_id)
    try:
        server = tunnel.listen(port)
    except OSError as error:
        remedy = "End the other tunnel or Pulumi run, or set apiEndpoint.tunnelPort."
        raise CommandError(f"Port {port} cannot be used ({error.strerror}). {remedy}") from None
    print(f"The stack's kubeconfig works, through 127.0.0.1:{port}, until you press Ctrl-C.", file=sys.stderr)
    tunnel.serve(server, relay_to_api(plan, saved_keys(plan, plan.config.first)))
    return 0
