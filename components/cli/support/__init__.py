"""slipway support-bundle: one archive of what somebody needs to help with a cluster."""
