# shellcheck shell=bash disable=SC2034
# Shared by the launchers. `set -u` is omitted because it fails on empty arrays in macOS's Bash.
set -eo pipefail

launch=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
dry_run=false wants_doctor=true
not_ready='catjax doctor failed, so the job has not started; --no-doctor skips it'
# The active environment's catjax, or else the one that `make install` set up.
export PATH=$PATH:$launch/../.venv/bin

say() { echo "${0##*/}: $*" >&2; }

die() {
  say "error: $*"
  exit 2
}

# Prints the comment at the top of the script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# Prints the arguments as one shell-quoted line.
quote() {
  local line
  line=$(printf '%q ' "$@")
  printf '%s\n' "${line% }"
}

run() {
  if $dry_run; then quote "$@"; else "$@"; fi
}

# Replaces this process with the command, so that the job itself receives SIGTERM.
become() {
  if $dry_run; then quote "$@"; else exec "$@"; fi
}

# Parses `--option=value` or `--option value`. Sets `value`, and `used` to the number of arguments.
read_value() {
  if [[ $1 == *=* ]]; then
    value=${1#*=} used=1
  else
    value=$2 used=2
  fi
  [[ -n $value ]] || die "${1%%=*} needs a value"
}

read_count() {
  read_value "$@"
  [[ $value =~ ^(0|[1-9][0-9]*)$ ]] || die "${1%%=*} needs a whole number, not '$value'"
}

# Parses an option that all launchers share.
read_common() {
  used=1
  case $1 in
    --dry-run) dry_run=true ;;
    --no-doctor) wants_doctor=false ;;
    -h | --help) usage && exit ;;
    *) die "unknown option '$1'; see --help" ;;
  esac
}

# job_command DEVICE JOB ARGUMENT...: sets `command`. An eval job stays on the CPU.
job_command() {
  case $2 in
    train | finetune) command=(catjax "$2" ${1:+--device "$1"}) ;;
    decode) command=(catjax summarize ${1:+--device "$1"}) ;;
    eval) command=(catjax follow) ;;
    export) command=(catjax export) ;;
    *) die "expected a job: train, finetune, export, decode or eval${2:+, not $2}; see --help" ;;
  esac
  command+=("${@:3}")
}

# Whether `command` is one that runs on every host.
trains() { [[ ${command[1]} == train || ${command[1]} == finetune ]]; }

# Sets `doctor` to the command that checks the device, hosts, run folder and settings of `command`,
# or to nothing if `command` will not train.
doctor_command() {
  doctor=()
  trains && $wants_doctor || return 0
  local word option='' device='' workdir='' hosts=() settings=()
  for word in "${command[@]:2}"; do
    case $option$word in
      --config | --device | --workdir | --coordinator | --host) option=$word= && continue ;;
      --device=*) device=${word#--device=} ;;
      --workdir=*) workdir=${word#--workdir=} ;;
      --distributed | --coordinator=* | --host=*) hosts+=("$option$word") ;;
      --config=* | model.attention=* | model.dtype=*) settings+=("$option$word") ;;
      # finetune has no config that other overrides could apply to.
      data.*=* | model.*=* | train.*=* | decode.*=*) [[ ${command[1]} != train ]] || settings+=("$word") ;;
      --dry-run | -h | --help) return 0 ;;
    esac
    option=''
  done
  # The base model may be a T5, whose attention has a bias.
  [[ ${command[1]} == train ]] || settings+=(model.relative_buckets=32 model.encoder_window=0)
  doctor=(catjax doctor --quick ${device:+--device "$device"} "${hosts[@]}")
  doctor+=(${workdir:+--workdir "$workdir"} "${settings[@]}")
}

# run_here VARIABLE=VALUE...: runs `catjax doctor` locally, and then `command` if that succeeds.
run_here() {
  doctor_command
  if ((${#doctor[@]})) && $dry_run; then
    echo "$(quote ${1:+env} "$@" "${doctor[@]}") &&"
  elif ((${#doctor[@]})); then
    env "$@" "${doctor[@]}" >&2 || { local status=$? && say "$not_ready" && exit "$status"; }
  fi
  become ${1:+env} "$@" "${command[@]}"
}
