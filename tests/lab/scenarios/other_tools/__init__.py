"""Clusters as Kubespray 2.31 and as kubeadm with its packages leave them, made from the lab's own binaries."""
