"""`slipway status`: what the hosts and the API report, compared with the stack file."""
