"""How text reaches a host: quoting, sudo, OpenSSH, the delivery of scripts, and the tunnel to the API."""
