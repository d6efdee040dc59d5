# shellcheck shell=bash disable=SC2154
# This library handles the HTTP proxy. Only downloads and containerd use it, and nothing that talks to the cluster.

# proxy_variables prints NAME=value lines, which systemd and bash both take as they are.
proxy_variables() {
  local line login=
  if [[ -e $config/secrets/proxy ]]; then login=$(cat "$config/secrets/proxy")@ || return; fi
  for line in "${proxy[@]}"; do echo "${line/:\/\//://$login}"; done
}

# The variables are set in a subshell, so that the password is never on a command line.
with_proxy() (
  while read -r line; do export "${line?}"; done < <(proxy_variables)
  "$@"
)

proxy_is_current() { [[ $(proxy_variables) == "$(cat "$config/proxy.env" 2>/dev/null)" ]]; }

write_proxy_variables() { put_output "$config/proxy.env" 600 proxy_variables; }
