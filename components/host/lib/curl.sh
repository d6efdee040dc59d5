# shellcheck shell=bash
# This library runs curl. AppArmor 5 lets curl use only pipes, and files in the home and temporary directories. That
# holds for a redirection too. So curl's output goes through pipes, and a caller gives it a file as <(cat FILE).

# run_curl ARGUMENT...: like curl, it exits with 23 if the output cannot be written.
run_curl() {
  { curl --disable "$@" 2>&1 >&6 | cat >&2; } 6>&1 | { cat || return 23; }
}
