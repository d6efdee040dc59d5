# shellcheck shell=bash
# This library lists the host's files that the control plane reads. It takes them from the live manifests, since the
# stack file may hold an edit that has not been applied. It needs no running process.

# unfolded_manifest FILE: prints a manifest of kubeadm's, with each long value that YAML has folded on one line again.
unfolded_manifest() {
  local line whole='' depth=0 indent is_text=false
  while IFS= read -r line; do
    indent=${line%%[! ]*}
    if [[ $is_text == true ]] && ((${#indent} > depth)); then
      whole+=" ${line#"$indent"}"
      continue
    fi
    printf '%s\n' "$whole"
    whole=$line is_text=false
    if [[ $line =~ ^(\ *)-\ [\'\"]?-- || $line =~ ^([\ -]*)(mountPath|path):\  ]]; then
      is_text=true depth=${#BASH_REMATCH[1]}
    fi
  done <"$1"
  printf '%s\n' "$whole"
}

yaml_string() {
  local text=$1 quote="'"
  if [[ $text == \'*\' ]]; then
    text=${text:1:-1}
    text=${text//$quote$quote/$quote}
  elif [[ $text == \"*\" ]]; then
    text=${text:1:-1}
    LC_ALL=C.UTF-8 printf -v text %b "${text//\\\"/\"}"
  fi
  printf '%s\n' "$text"
}

# read_manifest FILE: fills the caller's $flags, and its $mounted_at and $host_path_of, which are by volume name.
read_manifest() {
  local line path='' kind=''
  while IFS= read -r line; do
    if [[ $line =~ ^\ *-\ ([\'\"]?--.*)$ ]]; then
      line=${BASH_REMATCH[1]}
      if [[ $line != --* ]]; then line=$(yaml_string "$line"); fi
      # The kubelet reads $$ as $.
      flags+=("${line//\$\$/\$}")
    elif [[ $line =~ ^[\ -]*(mountPath|path):\ (.*)$ ]]; then
      kind=${BASH_REMATCH[1]} path=$(yaml_string "${BASH_REMATCH[2]}")
    # kubeadm sorts the keys, so a volume's name comes after its path.
    elif [[ $kind && $line =~ ^\ *name:\ (.*)$ ]]; then
      line=${BASH_REMATCH[1]}
      if [[ $kind == mountPath ]]; then mounted_at[$line]=${path%/}; else host_path_of[$line]=${path%/}; fi
      kind=''
    fi
  done < <(unfolded_manifest "$1")
}

# on_host PATH: prints where the host has that path of the container, by the innermost mount, if any mount holds it.
on_host() {
  local name mount longest=-1 found=''
  for name in "${!mounted_at[@]}"; do
    mount=${mounted_at[$name]}
    if [[ $1/ == "$mount"/* && ${host_path_of[$name]+set} ]] && ((${#mount} > longest)); then
      longest=${#mount} found=${host_path_of[$name]}${1#"$mount"}
    fi
  done
  if [[ $found ]]; then realpath --canonicalize-missing --no-symlinks -- "$found"; fi
}

# paths_in FILE: prints the values that may be paths, such as an admission plugin's config or a webhook's kubeconfig.
paths_in() {
  local keys='path|kubeconfig|[a-zA-Z]*File|certificate-authority|client-certificate|client-key'
  keys+='|client(Cert|Key)|caBundle'
  grep -IoE "\b($keys)\"?: *[\"']?[^\"',{}#]+" -- "$1" | sed -E "s/^[^:]*: *[\"']?//; s/\s+$//" || true
}

# list_file PATH: prints where the host has that file of the container, and then the files that it names in turn.
list_file() {
  local file named
  file=$(on_host "$1")
  if [[ ! -f $file || ${listed[$file]:-} ]]; then return 0; fi
  listed[$file]=true
  case $file in
    /etc/kubernetes/slipway/*) return 0 ;;
    /etc/kubernetes/pki/*) ;;
    *) if [[ ${file%/*} != /etc/kubernetes || $file != *.conf ]]; then printf '%s\n' "$file"; fi ;;
  esac
  while IFS= read -r named; do
    if [[ $named != /* ]]; then named=${1%/*}/$named; fi
    list_file "$named"
  done < <(paths_in "$file")
}

files_named_by() {
  local flag part parts flags=()
  local -A mounted_at=() host_path_of=() listed=()
  read_manifest "$1"
  for flag in "${flags[@]}"; do
    case ${flag%%=*} in --audit-log-path | --log-file | --log-outputs) continue ;; esac
    # Some flags take a list, such as --tls-sni-cert-key=CERTIFICATE,KEY:NAMES.
    IFS=,: read -ra parts <<<"${flag#*=}"
    for part in "${flag#*=}" "${parts[@]}"; do
      if [[ $part == /* ]]; then list_file "$part"; fi
    done
  done
}

# named_files prints the user's own files, one to a line. It leaves out the PKI, kubeadm's kubeconfigs, Slipway's files
# and logs.
named_files() {
  local manifest directory=${manifests:-/etc/kubernetes/manifests}
  for manifest in "$directory"/{etcd,kube-{apiserver,controller-manager,scheduler}}.yaml; do
    if [[ -e $manifest ]]; then files_named_by "$manifest"; fi
  done | sort -u
}

# live_encryption_file prints the host's path of the API server's encryption config, if the API server names one. The
# file need not exist.
live_encryption_file() {
  local manifest=${manifests:-/etc/kubernetes/manifests}/kube-apiserver.yaml flag path='' file flags=()
  local -A mounted_at=() host_path_of=()
  if [[ ! -e $manifest ]]; then return 0; fi
  read_manifest "$manifest"
  for flag in "${flags[@]}"; do
    if [[ $flag == --encryption-provider-config=* ]]; then path=${flag#*=}; fi
  done
  if [[ $path ]]; then
    file=$(on_host "$path")
    printf '%s\n' "${file:-$path}"
  fi
}
