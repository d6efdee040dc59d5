# shellcheck shell=bash disable=SC2154
# After a rotation of the CAs, ca.crt holds several certificates; steps/files/authorities.py gives their order. kubeadm
# goes by the first alone. This library does the rest, wherever kubeadm has written a control plane's files.
source "$scripts/lib/files.sh"
source "$scripts/lib/kubeconfigs.sh"

signer_file=/etc/kubernetes/pki/ca-signer.crt
signer_flag=--cluster-signing-cert-file=$signer_file

first_certificate() { sed '/^-----END /q'; }
is_bundle() { (($(grep -c '^-----BEGIN ' "$1") > 1)); }

# keep_signer BUNDLE: the controller manager refuses to sign with a bundle, so it gets a file with the first CA alone.
keep_signer() {
  if [[ ! -e $signer_file ]] && ! is_bundle "$1"; then return 0; fi
  first_certificate <"$1" | put $signer_file
  echo "[{\"op\":\"add\",\"path\":\"/spec/containers/0/command/-\",\"value\":\"$signer_flag\"}]" |
    put "$config/patches/kube-controller-manager-signer+json.json" 600
}

# with_chain FILE: prints the API server's certificate, and then those that lead from it to the older CAs.
with_chain() {
  first_certificate <"$1"
  sed '1,/^-----END /d' /etc/kubernetes/pki/ca.crt
}

# spread_bundle brings the API server's certificate and the kubeconfigs in line with ca.crt.
spread_bundle() {
  local file pki=/etc/kubernetes/pki
  if [[ ! -e $signer_file ]]; then return 0; fi
  put_output $pki/apiserver.crt 644 with_chain $pki/apiserver.crt
  for file in $(existing /etc/kubernetes/{admin,super-admin,controller-manager,scheduler}.conf); do
    put_output "$file" 600 with_bundle "$file" $pki/ca.crt
  done
}

# remember_ca FILE: records that this content of ca.crt is of the cluster $ca. See ca_hash.
remember_ca() {
  local sum
  sum=$(sha256sum <"$1" | cut -d ' ' -f 1)
  if [[ $sum == "$ca" || $(value_in "$config/ca-hashes" "$sum") ]]; then return 0; fi
  { cat "$config/ca-hashes" 2>/dev/null || true; echo "$sum=$ca"; } >"$work/ca-hashes"
  put "$config/ca-hashes" 600 <"$work/ca-hashes"
}
