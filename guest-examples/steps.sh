# shellcheck shell=bash
# What the examples' `run` scripts use to print their steps, to wait, and to clean up. They source it.

step() { printf '\n== %s\n' "$*"; }

# show COMMAND… prints the command, even if its output is captured, and runs it.
exec 3>&1
show() {
  local word line='$'
  for word; do
    if [[ $word =~ ^[[:alnum:]_./:,=+@-]+$ ]]; then line+=" $word"; else line+=" ${word@Q}"; fi
  done
  echo "$line" >&3
  "$@"
}

# refused COMMAND… shows a command that must fail.
refused() {
  show "$@" 2>&1 || return 0
  echo "error: that should have been refused" >&2
  exit 1
}

# wait_for PATTERN COMMAND… repeats the command until a line that it prints matches.
wait_for() {
  local printed deadline=$((SECONDS + 180))
  until printed=$("${@:2}" 2>&1) || true; grep -Eq "$1" <<<"$printed"; do
    if ((SECONDS > deadline)); then
      printf 'error: gave up waiting for "%s" from: %s\n%s\n' "$1" "${*:2}" "$printed" >&2
      exit 1
    fi
    sleep 0.2
  done
}

# wait_for_job ID STATE
wait_for_job() { wait_for "^state +$2" jobcell job "$1"; }

# use_new_tenant NAME has the later commands act on a tenant of their own, so that they touch nothing of yours.
use_new_tenant() {
  jobcell tenant create "$1" >/dev/null
  export JOBCELL_TENANT=$1
  at_exit "jobcell tenant delete $1"
}

# at_exit CODE runs when the script ends, however it ends.
at_exit() {
  clean_up="$1 >/dev/null 2>&1 || true; ${clean_up-}"
  trap 'eval "$clean_up"' EXIT
}
