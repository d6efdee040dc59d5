# shellcheck shell=bash disable=SC2154
# This library makes the files that kubeadm would write for the wanted settings, which are in $work/kubeadm.yaml.
source "$scripts/lib/patches.sh"

# generate PHASE...: has kubeadm write that phase's files to $work/made, and nowhere else.
generate() {
  local settings=${source:-$work/kubeadm.yaml} error
  mkdir -p "$work/made"
  if ! KUBEADM_INIT_DRYRUN_DIR=$work/made kubeadm init phase "$@" --dry-run --config "$settings" \
    >/dev/null 2>"$work/error"; then
    error=$(grep -vE '^[IW][0-9]|stack trace' "$work/error" | tr '\n' ' ') || true
    fail "kubeadm refuses the settings: ${error:0:400}"
  fi
}

# A member of a separate etcd has settings of their own for it. Their PKI is a scratch directory, since kubeadm would
# take a worker's lone ca.crt for half of a PKI.
write_etcd_config() {
  printf '%s' "$etcd_config" | sed "s|^certificatesDir:.*|certificatesDir: $work/pki|" >"$work/etcd-config.yaml"
}

write_configs() {
  printf '%s' "$kubeadm_config" >"$work/kubeadm.yaml"
  sed "s|^certificatesDir:.*|certificatesDir: $work/pki|" "$work/kubeadm.yaml" >"$work/no-pki.yaml"
  write_patches
  # kubeadm would take a worker's lone ca.crt for half of a PKI.
  source=$work/no-pki.yaml generate kubelet-start
  sed -i "s|$work/pki|/etc/kubernetes/pki|" "$work/made/config.yaml"
  if [[ $etcd_config ]]; then write_etcd_config; fi
}

# With no kubeconfig, a kubelet only runs static pods. `kubeadm join` writes over both files, if this is to be a Node.
write_standalone_kubelet() {
  source=$work/etcd-config.yaml generate kubelet-start
  put /var/lib/kubelet/config.yaml 600 <"$work/made/config.yaml"
  echo "KUBELET_KUBEADM_ARGS=\"--kubeconfig= --bootstrap-kubeconfig= --hostname-override=$node --node-ip=$ip\"" |
    put /var/lib/kubelet/kubeadm-flags.env 600
}

# generate_etcd_manifest [IMAGE]: kubeadm chooses etcd's flags by the image's tag, and they differ between minors.
generate_etcd_manifest() {
  local settings=$work/kubeadm.yaml image=${1:-}
  if [[ -e $work/etcd-config.yaml ]]; then settings=$work/etcd-config.yaml; fi
  sed "${image:+s/^  local:\$/&\\n    imageTag: \"${image##*:}\"/}" "$settings" >"$work/etcd-settings.yaml"
  source=$work/etcd-settings.yaml generate etcd local
  sed -i "s|$work/pki|/etc/kubernetes/pki|; ${image:+s|^\\( *image:\\).*|\\1 $image|}" "$work/made/etcd.yaml"
}
