# shellcheck shell=bash disable=SC2154
# This library makes the files that kubeadm would write for the wanted settings, which are in $work/kubeadm.yaml.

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

generate_etcd_manifest() {
  if [[ -e $work/etcd-config.yaml ]]; then
    source=$work/etcd-config.yaml generate etcd local
    sed -i "s|$work/pki|/etc/kubernetes/pki|" "$work/made/etcd.yaml"
  else
    generate etcd local
  fi
}
