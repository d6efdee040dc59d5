# shellcheck shell=bash
# This step retires the old tool's files, and records the host as a joined node.
: "${scripts:?}" "${role:?}" "${this_run:?}" "${ca:?}"
declare -a dns_addresses
source "$scripts/lib/step.sh"
source "$scripts/lib/old-cluster.sh"
source "$scripts/lib/records.sh"

link_binaries() {
  local path
  if [[ ! -w /usr/local/bin ]]; then return 0; fi
  for path in "${linked_binaries[@]}"; do
    if [[ -e $path || $path == */@(kubeadm|kubectl|crictl|ctr) ]]; then ln -sfn "$home/bin/${path##*/}" "$path"; fi
  done
}

# what_teardown_removes prints that which only a host of another tool has.
what_teardown_removes() {
  existing "${linked_binaries[@]}" /etc/kubernetes/{ssl,kubescheduler-config.yaml,manifests/kube-vip.yml} \
    /etc/ssl/etcd /etc/containerd/certs.d /etc/systemd/system/kubelet.service.d/10-kubeadm.conf \
    /etc/systemd/system/containerd.service.d/slipway-kept-limits.conf \
    /{usr/local/share/ca-certificates,etc/pki/ca-trust/source/anchors}/etcd-ca.crt
  if [[ -L /etc/kubernetes/pki ]]; then echo /etc/kubernetes/pki; fi
  # Kubespray gives root a copy of admin.conf. A file that is for other clusters too is the operator's.
  if [[ -f /root/.kube/config && $(grep -c 'server:' /root/.kube/config) == 1 && -e /etc/kubernetes/admin.conf ]] &&
    grep -qF "$(base64 -w 0 /etc/kubernetes/pki/ca.crt)" /root/.kube/config; then
    echo /root/.kube/config
  fi
}

begin_step
if has_node_object; then require_step node; fi
if runs_etcd; then require_step etcd; fi
if runs_api_server; then require_step control-plane; fi
link_binaries
retired_files | xargs -r rm --
# Its copy has taken its place, and would outlive a rotation of the key in every backup.
if grep -qx security.encryptSecrets=true "$takeover/record"; then rm -f /etc/kubernetes/pki/secrets_encryption.yaml; fi
systemctl daemon-reload
systemctl reenable --quiet containerd kubelet
put_output "$takeover/to-remove" 600 what_teardown_removes
echo "${dns_addresses[*]}" | put "$takeover/dns-addresses" 600
sync --file-system /etc/kubernetes /var/lib/kubelet
record_checksums
printf '%s\n' "$(<"$takeover/record")" "$this_run" "ca=$ca" | put "$state/member" 600
put "$state/attempt" 600 <"$takeover/record"
say "taken over"
