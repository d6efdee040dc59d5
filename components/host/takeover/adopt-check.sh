# shellcheck shell=bash
# This step changes nothing that runs. It saves what the way back needs, adds the files that later steps will name, and
# has kubeadm show that the control plane would keep its flags.
: "${scripts:?}" "${role:?}" "${record:?}" "${kubeadm_config:?}" "${etcd_config?}" "${ip:?}" "${kubelet_patch?}"
: "${own_kubelet_keys?}" "${etcd_ca_certificate?}" "${etcd_ca_key?}" "${key_name?}" "${download_seconds:?}"
: "${kubernetes_version:?}" "${etcd_version?}" "${keeps_etcd_image:?}"
declare -a upstream_dns cluster_dns etcd_tags proxy downloads
declare -A needed_files needed_volumes unmounted_files
source "$scripts/lib/step.sh"
source "$scripts/lib/old-cluster.sh"
source "$scripts/lib/encryption.sh"
source "$scripts/lib/generate.sh"
source "$scripts/lib/needed-files.sh"
source "$scripts/lib/runtime.sh"
source "$scripts/lib/survey.sh"

pki=/etc/kubernetes/pki

save_originals() {
  say "saving the host's files"
  put_output "$takeover/survey" 600 survey
  {
    # On an etcd host these are Slipway's own.
    if has_node_object; then
      existing /etc/{kubernetes,containerd} /var/lib/kubelet/{config.yaml,kubeadm-flags.env} "${linked_binaries[@]}" \
        /etc/systemd/system/{containerd.service,kubelet.service{,.d}}
    fi
    retired_files | { grep -v ^/etc/kubernetes/ || true; }
  } | cut -c 2- >"$work/originals"
  (umask 077 && tar -cf "$takeover/originals.partial" -C / -T "$work/originals")
  sync --data "$takeover/originals.partial"
  mv "$takeover/originals.partial" "$takeover/originals.tar"
}

# There is no new CA, so old and new members and clients trust each other in any order.
issue_etcd_certificates() {
  local file names=() scratch=$work/pki
  mkdir -p "$scratch/etcd"
  base64 -d <<<"$etcd_ca_certificate" >"$scratch/etcd/ca.crt"
  base64 -d <<<"$etcd_ca_key" >"$scratch/etcd/ca.key"
  if [[ -e $pki/etcd/ca.crt ]] && ! is_same "$scratch/etcd/ca.crt" $pki/etcd/ca.crt; then
    fail "$pki/etcd/ca.crt is not the CA of the etcd that runs. Move that directory away."
  fi
  if runs_etcd; then names+=(etcd/{server,peer,healthcheck-client}); fi
  if runs_api_server; then names+=(apiserver-etcd-client); fi
  for file in etcd/ca "${names[@]}"; do
    if [[ -e $pki/$file.crt && -e $pki/$file.key ]]; then continue; fi
    if [[ $file != etcd/ca ]]; then kubeadm init phase certs "${file/\//-}" --config "$work/etcd-config.yaml"; fi
    put "$pki/$file.key" 600 <"$scratch/$file.key"
    put "$pki/$file.crt" <"$scratch/$file.crt"
  done
}

# The key keeps its name and its secret, so no Secret is stored again.
copy_encryption_key() {
  local secret
  if reads_keys; then return 0; fi
  secret=$(grep -oE '[A-Za-z0-9+/]{43}=' "$(live_encryption_file)") || true
  [[ ${#secret} == 44 ]] || fail "$(live_encryption_file) does not hold exactly one key of 32 bytes."
  write_keys <<<"$(provider_for "$key_name" "$secret")"$'\n'"$plain"
}

# comparable_flags MANIFEST: leaves out those that the takeover is meant to change, and the lists that it completes.
comparable_flags() {
  local flags=() changed='etcd-(cafile|certfile|keyfile|servers)|bind-address|apiserver-count|cluster-cidr|config'
  local -A mounted_at=() host_path_of=()
  changed+='|encryption-provider-config|node-cidr-mask-size.*|shutdown-.*|(en|dis)able-admission-plugins|controllers'
  changed+='|authorization-(mode|always-allow-paths)|allocate-node-cidrs|requestheader-.*(names|prefix|headers)'
  read_manifest "$1"
  printf '%s\n' "${flags[@]}" | sed 's|/etc/kubernetes/ssl/|/etc/kubernetes/pki/|g' |
    grep -vE "^--($changed)=" | sort -u
}

require_the_same_flags() {
  local name differing
  generate control-plane all
  for name in kube-{apiserver,controller-manager,scheduler}; do
    comparable_flags "/etc/kubernetes/manifests/$name.yaml" >"$work/running"
    comparable_flags "$work/made/$name.yaml" >"$work/wanted"
    differing=$(comm -3 "$work/running" "$work/wanted" | tr -s '\t\n' '  ')
    if [[ $differing ]]; then
      fail "$name would run with other flags than now: ${differing:0:400}. Give them to it with the old tool first."
    fi
    put "$takeover/wanted/$name.yaml" 600 <"$work/made/$name.yaml"
  done
}

# The image is of the minor that runs, and never an older patch.
choose_etcd_image() {
  local image tag
  image=$(kubeadm_images | grep /etcd:)
  tag=$(printf '%s\n' "${image##*:}" "${etcd_tags[@]}" | grep "^${etcd_version%.*}\." | sort -V | tail -n 1)
  image=${image%:*}:$tag
  if [[ $keeps_etcd_image == true ]]; then image=$(sed -n 's/^ *image: //p' /etc/kubernetes/manifests/etcd.yaml); fi
  pull "$image"
  generate_etcd_manifest "$image"
  put "$takeover/wanted/etcd.yaml" 600 <"$work/made/etcd.yaml"
}

begin
lock
is_being_taken_over || fail "it has no cluster of another tool, so there is nothing to take over."
if [[ ! -e $takeover/begun ]]; then save_originals; fi
write_configs
require_needed_files
if runs_etcd || runs_api_server; then issue_etcd_certificates; fi
if [[ $key_name ]]; then copy_encryption_key; fi
if runs_api_server; then require_the_same_flags; fi
if runs_etcd; then choose_etcd_image; fi
printf '%s\n' "$record" | put "$takeover/record" 600
say "can be taken over, at $ip"
