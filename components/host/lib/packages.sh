# shellcheck shell=bash disable=SC2154
# This library installs the packages that a host lacks. It upgrades and removes none of those that are named.
source "$scripts/lib/proxy.sh"

package_manager() {
  if has apt-get && has dpkg-query; then
    echo apt
  elif has zypper; then
    echo zypper
  elif has dnf; then
    echo dnf
  fi
}

is_installed() {
  if [[ $manager == apt ]]; then
    [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) == *(*$'\n')installed?($'\n'*) ]]
  else
    rpm --quiet --query --whatprovides "$1"
  fi
}

# lock_holder prints the id of a process that holds one of the package managers' locks, if any does.
lock_holder() {
  local file pid descriptor
  for file in /var/lib/dpkg/lock{-frontend,} /var/{lib/apt/lists,cache/apt/archives}/lock /var/lib/rpm/.rpm.lock; do
    if [[ ! -e $file ]]; then continue; fi
    while read -r pid; do
      # Another file system may have a file with the same inode number.
      for descriptor in "/proc/$pid/fd/"*; do
        if [[ $descriptor -ef $file ]]; then echo "$pid"; fi
      done
    done < <(sed -nE "s/.* ([0-9]+) [0-9a-f]+:[0-9a-f]+:$(stat -c %i "$file") .*/\1/p" /proc/locks)
  done
  for file in /run/zypp.pid /var/lib/dnf/rpmdb_lock.pid /var/cache/dnf/{metadata,download}_lock.pid; do
    if pid=$(cat "$file" 2>/dev/null) && [[ $pid && -d /proc/$pid ]]; then echo "$pid"; fi
  done
}

# Only the program's name is shown, since its arguments may hold a password.
wait_for_package_manager() {
  local pid holder said=''
  while pid=$(lock_holder | sed -n 1p) && [[ $pid ]]; do
    holder="$(cat "/proc/$pid/comm" 2>/dev/null || true) (process $pid)"
    if ((SECONDS >= deadline)); then
      fail "$holder has held the package manager's lock for $package_seconds s." \
        "Let it end, or increase timeouts.packages, and run again."
    fi
    if [[ $holder != "$said" ]]; then say "waiting for $holder, which holds the package manager's lock"; fi
    said=$holder
    sleep 1
  done
}

# run_manager COMMAND...: another program may take the lock just after it was free.
run_manager() {
  local deadline=$((SECONDS + package_seconds))
  while true; do
    wait_for_package_manager
    # A service that a package starts must not inherit the step's lock or its connection.
    if with_proxy timeout "$package_seconds" "$@" 3>&- 4>&- 5>&-; then return 0; fi
    if [[ -z $(lock_holder) ]]; then return 1; fi
  done
}

install_with_apt() {
  # needrestart would restart containerd and the kubelet. A file of hosts.files stays as it is.
  export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
  if [[ $(dpkg --audit) ]]; then run_manager dpkg --force-confold --configure -a || return; fi
  # One broken source fails the update, and need not stop the install.
  run_manager apt-get --quiet update || true
  run_manager apt-get --quiet --yes --no-remove --no-install-recommends --option Dpkg::Options::=--force-confold \
    --option APT::Cmd::Pattern-Only=true install "$@"
}

install_with_dnf() { run_manager dnf --assumeyes --setopt install_weak_deps=False install "$@"; }
install_with_zypper() { run_manager zypper --non-interactive install --no-recommends "$@"; }

install_packages() {
  local manager name missing=()
  if ((${#packages[@]} == 0)); then return 0; fi
  manager=$(package_manager)
  if [[ -z $manager ]]; then
    fail "it has none of apt, dnf and zypper for hosts.packages. Give the packages only to other pools or nodes."
  elif [[ ! ${packages[$manager]+set} ]]; then
    fail "it uses $manager, for which hosts.packages has no list. Add one, which may be empty."
  fi
  for name in ${packages[$manager]}; do
    if ! is_installed "$name"; then missing+=("$name"); fi
  done
  if ((${#missing[@]} == 0)); then return 0; fi
  say "installing ${missing[*]}"
  "install_with_$manager" "${missing[@]}" ||
    fail "$manager could not install ${missing[*]}. Check hosts.packages, and this host's repositories."
}
