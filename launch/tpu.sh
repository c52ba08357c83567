#!/usr/bin/env bash
# usage: tpu.sh --name NAME --zone ZONE [OPTION...] train|finetune|export|decode|eval ARGUMENT...
#        tpu.sh --name NAME --zone ZONE [OPTION...] create|install|logs|delete
#
# Runs a job on a Cloud TPU VM or pod and waits for it. It creates the TPU if necessary, installs
# this checkout, and does both again after a preemption. Data and outputs belong in gs://.
#
#   --type TYPE       the accelerator type (default: v5litepod-8)
#   --runtime NAME    the software version (default: the type's own)
#   --spot            a spot TPU
#   --project NAME    (default: gcloud's)
#   --worker I        for jobs that do not train, which use one host (default: 0), and logs (all)
#   --delete          delete the TPU on any exit, including errors and Ctrl-C
#   --no-doctor       do not run `catjax doctor` on the workers before training
#   --poll SECONDS    the interval between status checks (default: 60)
#   --tries N         give up after this many failures in a row (default: 60); a lack of
#                     capacity does not count
#   --dry-run         print the gcloud commands
source "$(dirname "$0")/common.sh"

type=v5litepod-8 worker='' poll=60 tries=60 delete=false name='' zone='' runtime='' spot=() project=()
while [[ $1 == -* ]]; do
  case ${1%%=*} in
    --name) read_value "$@" && name=$value ;;
    --zone) read_value "$@" && zone=$value ;;
    --type) read_value "$@" && type=$value ;;
    --runtime) read_value "$@" && runtime=$value ;;
    --project) read_value "$@" && project=("--project=$value") ;;
    --worker) read_count "$@" && worker=$value ;;
    --poll) read_count "$@" && poll=$value ;;
    --tries) read_count "$@" && tries=$value ;;
    --spot) spot=(--spot) used=1 ;;
    --delete) delete=true used=1 ;;
    *) read_common "$1" ;;
  esac
  shift "$used"
done
[[ -n $name && -n $zone ]] || die "--name and --zone are required; see --help"
if [[ -z $runtime ]]; then
  case $type in
    v6e-*) runtime=v2-alpha-tpuv6e ;;
    v5p-*) runtime=v2-alpha-tpuv5 ;;
    v5litepod-*) runtime=v2-alpha-tpuv5-lite ;;
    v[234]-*) runtime=tpu-ubuntu2204-base ;;
    *) die "no runtime is known for --type $type: give --runtime. gcloud's tpu-vm ends at v6e" ;;
  esac
fi

creation=(create "$name" "--accelerator-type=$type" "--version=$runtime" "${spot[@]}")

job=$1
case $job in
  create | install) ;;
  logs | delete) delete=false ;;
  *)
    job_command tpu "$@"
    # The same command has the same id, so repeating it reattaches to the running job.
    id=$job-$(quote "${command[@]}" | cksum | cut -d ' ' -f 1)
    # JAX numbers a pod's hosts in its own order, so any worker may be the one that writes the log.
    if trains; then worker=0 workers=all; else workers=${worker:=0}; fi
    ;;
esac
$dry_run || command -v gcloud >/dev/null || die "gcloud is not on the PATH; install Google Cloud's CLI"
source "$launch/tpu-machine.sh"

helper=catjax/launch/tpu-worker.sh
# A prompt or an unreachable host must not block the script while the TPU is being billed.
ssh_options=(-oBatchMode=yes -oConnectTimeout=30 -oServerAliveInterval=30)

on() { interruptible tpu ssh "$name" "--worker=$1" "--command=$2" "${ssh_options[@]/#/--ssh-flag=}"; }
help_on() { on "$1" "$(quote bash "$helper" "${@:2}")"; }

install() {
  tar -C "$launch/.." --exclude __pycache__ -czf "$scratch/catjax.tar.gz" \
    catjax configs launch pyproject.toml requirements.txt README.md &&
    interruptible tpu scp "$scratch/catjax.tar.gz" "$name:" --worker=all "${ssh_options[@]/#/--scp-flag=}" &&
    on all "mkdir -p catjax && tar -xzf catjax.tar.gz -C catjax && bash $helper install -"
}

start() {
  local before=()
  if trains; then
    local command=("${command[@]}" --distributed)
    doctor_command
    ((${#doctor[@]} == 0)) || before=(bash -c "$(quote "${doctor[@]}") && exec \"\$@\"" -)
  elif ((hosts > 1)); then # A pod's host has 4 chips, and would otherwise wait for the other hosts.
    before=(env 'TPU_PROCESS_BOUNDS=1,1,1' 'TPU_CHIPS_PER_PROCESS_BOUNDS=2,2,1' 'TPU_VISIBLE_CHIPS=0,1,2,3')
  fi
  help_on "$workers" start "$id" "${before[@]}" "${command[@]}"
}

# Starts or polls the job on a TPU that is READY. Sets `result` once the job has finished.
advance() {
  [[ $job != create ]] || { result=0 && return; }
  local status
  on "$worker" "if test -e $helper; then bash $helper status $id; else echo absent; fi" >"$scratch/out" ||
    return
  status=$(tail -n 1 "$scratch/out")
  if [[ $status == running ]]; then
    started=true idle=false
  elif [[ $status == absent || $status == 143 ]] || ! $started; then
    say "starting the job; 'logs' in its place follows it"
    idle=true
    install && start || return
    started=true failed=false idle=false
  elif [[ $status == 0 ]] || $failed; then
    result=$status
  else # A pod's job may fail a moment before the preemption is visible, so poll again.
    failed=true
  fi
}

# Keeps the TPU and the job running until there is a `result`. `idle` means that the TPU is billed
# but the job has not started, in which case five failures are enough to give up.
supervise() {
  local failures=0 idle_failures=0 has_key=false
  started=false failed=false idle=false result=''
  while :; do
    if ! provide; then
      failures=$((failures + 1))
    elif [[ $state != READY ]]; then
      failures=0 idle_failures=0
    else
      $has_key || { hold_key && has_key=true; }
      if advance; then
        failures=0 idle_failures=0
      else
        failures=$((failures + 1))
        ! $idle || ((++idle_failures < 5)) || die "giving up: cannot start the job on $name"
      fi
    fi
    [[ -z $result ]] || break
    ((failures == 0 || failures < tries)) || die "giving up after $failures failures"
    pause
  done
}

case $job in
  create)
    if $dry_run; then tpu "${creation[@]}"; else supervise; fi
    delete=false
    ;;
  install)
    if ! $dry_run; then look; hold_key; fi
    install
    delete=false
    ;;
  logs)
    if ! $dry_run; then look; hold_key; fi
    help_on "${worker:-all}" tail latest -n 50 -F
    ;;
  delete)
    interruptible tpu delete "$name" || { look; exit 1; }
    state=''
    ;;
  *)
    if $dry_run; then
      tpu "${creation[@]}" && install && start
      ! $delete || tpu delete "$name"
      exit
    fi
    supervise
    help_on "$workers" tail "$id" -n 30 >&2 || true
    exit "$result"
    ;;
esac
