# shellcheck shell=bash disable=SC2154,SC2034
# The part of tpu.sh that calls gcloud to create the TPU, and to clean up when the script exits.

scratch=$(mktemp -d)
key=$HOME/.ssh/google_compute_engine
# `state` is the TPU's last known state. It is empty only if the TPU does not exist.
state=UNKNOWN hosts=1 child='' agent='' creating=false answered=false was_preempted=false
place=("--zone=$zone" "${project[@]}")

# Runs a command so that a signal is handled at once, and `finish` can end the command with all its
# children. Bash would otherwise hold the signal back until the command had ended.
interruptible() {
  set -m
  "$@" </dev/null &
  set +m
  child=$!
  local status=0
  wait "$child" || status=$?
  child=''
  return "$status"
}

pause() { interruptible sleep "$poll"; }
tpu() { run gcloud compute tpus tpu-vm "$@" "${place[@]}" --quiet; }
recorded() { "$@" >"$scratch/out" 2>"$scratch/messages"; }

# Runs a gcloud command, and keeps its output in $scratch/out and its messages for `complained`.
ask() {
  local status=0
  interruptible recorded tpu "$@" || status=$?
  cat "$scratch/messages" >&2
  return "$status"
}

complained() { grep -Eiq "$1" "$scratch/messages"; }
lacks_capacity() { complained 'no more capacity|insufficient capacity|not have enough resources'; }

# Whether the last error may be transient. gcloud always exits with 1, so this matches its message,
# which mentions the network for quota errors too. Codes 4, 10, 13 and 14 are server errors.
may_pass() {
  local network='network connectivity|ConnectionError' server='"code": (4|10|13|14),'
  ! complained quota && complained "$network|$server|still be underway|ALREADY_EXISTS|PREEMPTED"
}

# Loads gcloud's SSH key into an agent, without which `scp --worker=all` fails or hangs. It starts
# a new agent unless the user's already has the key.
hold_key() {
  if [[ ! -e $key && ! -e $key.pub ]]; then
    say "making the SSH key $key, without a passphrase"
    [[ -d $HOME/.ssh ]] || mkdir -m 700 "$HOME/.ssh"
    ssh-keygen -q -t rsa -N '' -f "$key" || die "cannot make $key; is OpenSSH installed?"
  fi
  local fingerprint
  { [[ -s $key ]] && read -r _ fingerprint _ < <(ssh-keygen -lf "$key.pub"); } ||
    die "$key or its .pub file is missing or damaged: remove both, and a new key is made"
  [[ $(ssh-add -l 2>/dev/null) != *"$fingerprint"* ]] || return 0
  if [[ -z $agent ]]; then
    eval "$(ssh-agent -s || echo false)" >/dev/null || die "cannot start ssh-agent"
    agent=$SSH_AGENT_PID
  fi
  ssh-add "$key" ||
    die "cannot load $key. Run: eval \"\$(ssh-agent)\" && ssh-add $(quote "$key")"
}

# Sets `state` and `hosts`.
look() {
  state=UNKNOWN
  ask list '--format=value(name.basename(),state,networkEndpoints.len())' || return 1
  answered=true
  local row
  row=$(awk -v name="$name" '$1 == name' "$scratch/out")
  read -r _ state hosts <<<"$row"
}

# `creating` marks a request in flight, which Google completes even if gcloud is killed.
create() {
  hold_key
  say "creating $name. To delete it: $(delete_command)"
  state=UNKNOWN creating=true
  local status=0
  ask "${creation[@]}" || status=$?
  creating=false
  if ((status == 0)); then
    idle=true
  elif lacks_capacity; then
    say "$zone has no capacity for $type now; waiting for it"
  elif may_pass || $was_preempted; then # The quota of a preempted TPU may not be free yet.
    return 1
  else
    look || true
    die "cannot create $name"
  fi
}

# Moves the TPU one step towards READY. A nonzero status counts against --tries.
provide() {
  if ! look; then
    $answered || may_pass || die "cannot list the TPUs in $zone; check --zone, --project and your login"
    return 1
  fi
  case $state in
    READY) ;;
    "") create ;;
    PREEMPTED | TERMINATED) # It cannot be started again.
      say "$name is $state"
      was_preempted=true
      ask delete "$name" && state=''
      ;;
    *) say "$name is $state" && return 1 ;;
  esac
}

delete_command() { quote gcloud compute tpus tpu-vm delete "$name" "${place[@]}"; }

announce() {
  if [[ $state == READY ]]; then
    say "$name costs money until you delete it: $(delete_command)"
  elif [[ -n $state ]] || $creating; then
    say "$name may exist, and costs money until you delete it: $(delete_command)"
  fi
}

# Deletes the TPU, which Google may refuse while it is being created. A signal cannot stop the first
# try, since a closed terminal or an impatient user sends several.
remove() {
  local try
  for ((try = 1; ; try++)); do
    say "deleting $name. If that is cut short: $(delete_command)"
    ask delete "$name" && return 0
    complained PERMISSION_DENIED && return 1
    look || may_pass || return 1
    if [[ -z $state ]]; then
      $creating || return 0
      creating=false state=UNKNOWN # A request in flight is visible by the next try.
    fi
    ((try < tries)) || return 1
    trap 'stop_child; announce; tidy; exit 130' INT TERM
    pause
  done
}

stop_child() { [[ -z $child ]] || kill -- "-$child" 2>/dev/null; }

tidy() {
  [[ -z $agent ]] || kill "$agent"
  rm -rf "$scratch"
}

# finish STATUS: runs on every exit, and must complete even if the terminal or pipe is closed. The
# functions that it calls must avoid a bare `return`, which in a trap returns the earlier status.
finish() {
  trap '' "${signals[@]}" EXIT
  local status=$1
  set +e
  stop_child
  if $dry_run || [[ -z $state ]]; then
    :
  elif ! $delete; then
    announce
  elif ! remove; then
    say "error: cannot delete $name"
    announce
    ((status)) || status=1
  fi
  tidy
  exit "$status"
}

signals=(HUP INT QUIT PIPE ALRM TERM USR1 USR2)
trap 'finish $?' EXIT
for signal in "${signals[@]}"; do
  # shellcheck disable=SC2064
  trap "finish $((128 + $(kill -l "$signal")))" "$signal"
done
