# shellcheck shell=bash disable=SC2154
# This library handles how the kubelet reaches the API: its client certificate, and the servers of its load balancer.

# balanced_to IP...: prints those of the control planes that the load balancer knows, on one line.
balanced_to() {
  local ip known=()
  for ip in "$@"; do
    if grep -qsF "server $ip " "$config/balancer/20-servers.cfg"; then known+=("$ip"); fi
  done
  echo "${known[*]}"
}

kubelet_pem=/var/lib/kubelet/pki/kubelet-client-current.pem

# kubelet_certificate prints PEM. kubelet.conf names the file, except on a first control plane whose kubelet does not
# rotate the certificate.
kubelet_certificate() {
  local embedded
  embedded=$(sed -n 's/^ *client-certificate-data: //p' /etc/kubernetes/kubelet.conf)
  if [[ $embedded ]]; then base64 -d <<<"$embedded"; else cat "$kubelet_pem"; fi
}

# kubelet_expiry prints seconds since 1970, or 0 if there is no certificate. A host need not have openssl, and kubeadm
# does not list this certificate. So the date comes from the DER, where the validity is two times, each YYMMDDhhmmssZ.
kubelet_expiry() {
  local hex digits time='((3[0-9]){12})5a' long_time='(3[0-9]){14}5a'
  hex=$(kubelet_certificate | sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' | sed '/END/q' | grep -v ^- |
    base64 -d | od -An -v -tx1 | tr -d ' \n') || hex=''
  if [[ $hex =~ 301e170d${time}170d${time} ]]; then
    digits=$(sed -E 's/3(.)/\1/g' <<<"${BASH_REMATCH[3]}")
    date -ud "20${digits:0:6} ${digits:6:2}:${digits:8:2}:${digits:10:2}" +%s
  # From 2050 on, a year has four digits.
  elif [[ $hex =~ 3020170d${time}180f${long_time} ]]; then
    date -ud 2050-01-01 +%s
  else
    echo 0
  fi
}

# install_kubelet_certificate client|server: takes a certificate and its key from stdin. The kubelet must then restart.
install_kubelet_certificate() {
  local conf=/etc/kubernetes/kubelet.conf prefix=/var/lib/kubelet/pki/kubelet-$1 file
  # The file is named as the kubelet names its own.
  file=$prefix-$(date +%F-%H-%M-%S).pem
  put "$file" 600
  if [[ $1 == client ]]; then
    put_output $conf 600 sed -E "s|^( *client-(certificate\|key))-data: .*|\1: $kubelet_pem|" $conf
  fi
  ln -sfn "$file" "$prefix-current.pem"
}
