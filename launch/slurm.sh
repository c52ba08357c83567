#!/usr/bin/env bash
# usage: slurm.sh [OPTION...] train|finetune|export|decode|eval ARGUMENT...
#
# Submits a job and waits for it. At its time limit, the job saves its progress and is requeued.
#
#   --nodes N           for train and finetune (default: 1); other jobs take one node
#   --gpus-per-node N   for training and decode (default: 1); with 0 they run on CPUs
#   --tasks-per-node N  for training on CPUs (default: 1); on GPUs there is a task for each
#   --no-doctor         do not run `catjax doctor` on the nodes before training
#   --detach            return once the job is submitted
#   --dry-run           print the sbatch command and the script
#   --NAME=VALUE        passed to sbatch, as in --partition=gpu --time=24:00:00
source "$(dirname "$0")/common.sh"

nodes=1 gpus=1 tasks='' waiting=(--wait) extra=()
while [[ $1 == -* ]]; do
  case $1 in
    --nodes | --nodes=*) read_count "$@" && nodes=$value ;;
    --gpus-per-node | --gpus-per-node=*) read_count "$@" && gpus=$value ;;
    --tasks-per-node | --tasks-per-node=*) read_count "$@" && tasks=$value ;;
    --detach) waiting=() used=1 ;;
    --*=*) extra+=("$1") used=1 ;;
    *) read_common "$1" ;;
  esac
  shift "$used"
done
if ((gpus)); then
  # Under Slurm, JAX gives each task the one GPU that has the task's number.
  ((${tasks:=$gpus} == gpus)) || die "on GPUs there is a task for each: drop --tasks-per-node"
  device=gpu gpu_request=("--gpus-per-node=$gpus")
else
  device=cpu gpu_request=() tasks=${tasks:-1}
fi
((nodes && tasks)) || die "--nodes and --tasks-per-node start at 1"
job_command "$device" "$@"

case $1 in
  train | finetune)
    resources=("--nodes=$nodes" "--ntasks-per-node=$tasks" "${gpu_request[@]}")
    ((nodes * tasks == 1)) || command+=(--distributed)
    ;;
  decode) resources=(--nodes=1 --ntasks-per-node=1 "${gpu_request[@]}") ;;
  *) resources=(--nodes=1 --ntasks-per-node=1) ;;
esac
submit=(
  sbatch "--job-name=catjax-$1" --output=%x-%j.out --open-mode=append --cpus-per-task=4
  --requeue --signal=TERM@180 "${resources[@]}" "${waiting[@]}" "${extra[@]}"
)

srun='srun --kill-on-bad-exit=0 --wait=170'
steps="$srun $(quote "${command[@]}")"
doctor_command
((${#doctor[@]} == 0)) || steps="$srun $(quote "${doctor[@]}") &&"$'\n'"  $steps"

# With these time limits the signal arrives immediately, so the job would be requeued forever.
too_short='[0-3]:00'
[[ ${extra[*]} != *--signal=* ]] || too_short=0:00

# --signal reaches only the job steps, so the script can requeue the job. scancel stops the script.
script="#!/usr/bin/env bash
export SRUN_CPUS_PER_TASK=\$SLURM_CPUS_PER_TASK
limit=\$(squeue --noheader --jobs=\"\$SLURM_JOB_ID\" --format=%l)
$steps
status=\$?
((status == 143)) || exit \$status
if [[ \$limit == $too_short ]]; then
  echo \"not requeued: a time limit of \$limit leaves no time to work. Raise --time\" >&2
else
  scontrol requeue \"\$SLURM_JOB_ID\"
fi
exit \$status"

if $dry_run; then
  printf '%s <<\\SCRIPT\n%s\nSCRIPT\n' "$(quote "${submit[@]}")" "$script"
  exit
fi

# Forwards sbatch's output, and then checks the job's final state. `sbatch --wait` alone succeeds if
# the job is cancelled while pending, as it is for minutes after each requeue.
check_end() {
  local line id='' state
  while IFS= read -r line; do
    echo "$line"
    [[ ! $line =~ ^Submitted\ batch\ job\ ([0-9]+)$ ]] || id=${BASH_REMATCH[1]}
  done
  [[ -n $id && -n ${waiting[*]} ]] || return 0
  state=$(squeue --noheader --states=all "--jobs=$id" --format=%T) || return 0
  [[ -z $state || $state == COMPLET* ]] || { say "job $id did not finish: it is $state" && return 1; }
}
"${submit[@]}" <<<"$script" | check_end || exit $((PIPESTATUS[0] ? PIPESTATUS[0] : 1))
