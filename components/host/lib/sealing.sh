# shellcheck shell=bash disable=SC2154
# This library hides the secrets in a report. If SSH drops after a step has printed its report, Pulumi shows that in its
# error. So secrets are printed under $pad, a one-time pad in hex, which the Pulumi program takes off again.

fits_the_pad() { ((${#1} * 2 <= ${#pad})); }

# Each run sends a new pad, but `pulumi up --replace` sends the saved one again. Two strings under one pad would give
# each other away, so the host records what each pad was used for.
use_the_pad_for() {
  local file=$config/used-pads pad_id text_id earlier
  read -r pad_id _ < <(printf '%s' "$pad" | sha256sum)
  read -r text_id _ < <(printf '%s' "$pad$1" | sha256sum)
  earlier=$(value_in "$file" "$pad_id")
  if [[ -z $earlier ]]; then
    (
      umask 077
      echo "$pad_id=$text_id" >>"$file"
    )
  elif [[ $earlier != "$text_id" ]]; then
    fail "this step cannot be replaced. Run a plain pulumi up; to fetch the kubeconfig again, increment reconcile."
  fi
}

# seal STRING: prints what stands for the string in a report.
seal() {
  local hex offset chunk
  fits_the_pad "$1" || fail "its report has ${#1} bytes of secrets, and only $((${#pad} / 2)) can be sent safely."
  use_the_pad_for "$1"
  hex=$(printf '%s' "$1" | od -An -v -tx1 | tr -d ' \n')
  printf '<sealed '
  for ((offset = 0; offset < ${#hex}; offset += 14)); do
    chunk=${hex:offset:14}
    printf '%0*x' "${#chunk}" $((16#$chunk ^ 16#${pad:offset:${#chunk}}))
  done
  printf '>'
}
