"""Taking over a cluster that Kubespray or kubeadm built.

`found.py` turns the hosts' surveys into the stack file that describes them. `slipway import --live` writes that, and
`up` holds the user's stack file to it.
"""
