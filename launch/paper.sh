#!/usr/bin/env bash
# usage: paper.sh --data DATA --bullets FILE --long FILE --out OUT [OPTION...] [KEY=VALUE...]
#                 [-- LAUNCHER [OPTION...]]
#
# Trains the paper's CNNDM, LS and Joint models, decodes with and without keywords, and prints its
# two tables. DATA is a folder from `catjax prepare` with both styles, and each FILE is the test set
# of one. KEY=VALUE changes all three configs. Jobs run through LAUNCHER (default: local.sh), and
# the plan, baselines and scores on this machine. Repeating the command resumes the training.
# Under slurm.sh all runs are side by side. Elsewhere they take turns, unless --gpus is given.
#
#   --seeds 0,1,2    train each model with each seed, and also print their mean and spread
#   --large-batch    see the same pairs in batches of 256 instead of the paper's 16
#   --gpus 0,1,2     train side by side on this machine, one run at a time on each of these GPUs
#   --target CHIPxN  the machine of one run, for the estimate of its time (default: h100)
#   --plan           print the plan and stop
#   --no-doctor      do not run `catjax doctor` before training
#   --dry-run        print the commands
source "$(dirname "$0")/common.sh"

configs=(cat-cnndm cat-ls cat-joint)
# The budget is in epochs, so it keeps the number of pairs. The rate grows with the batch's root.
large_batch=(train.batch_size=256 train.learning_rate=4e-4 train.warmup_steps=1000
  train.validate_every=625)

# Sets `numbers` from a list of distinct whole numbers.
read_numbers() {
  read_value "$@"
  IFS=, read -ra numbers <<<"$value"
  [[ $value =~ ^(0|[1-9][0-9]*)(,(0|[1-9][0-9]*))*$ ]] ||
    die "${1%%=*} needs whole numbers with commas between them, not '$value'"
  [[ -z $(printf '%s\n' "${numbers[@]}" | sort | uniq -d) ]] || die "${1%%=*} repeats a number"
}

data='' bullets='' long='' out='' target=h100 only_plan=false
preset=() overrides=() seeds=('') gpus=() launcher=()
while (($#)); do
  used=1
  case $1 in
    --) launcher=("${@:2}") && { [[ -n $2 ]] || die "a launcher is required after --"; } && break ;;
    --data | --data=*) read_value "$@" && data=$value ;;
    --bullets | --bullets=*) read_value "$@" && bullets=$value ;;
    --long | --long=*) read_value "$@" && long=$value ;;
    --out | --out=*) read_value "$@" && out=$value ;;
    --target | --target=*) read_value "$@" && target=$value ;;
    --seeds | --seeds=*) read_numbers "$@" && seeds=("${numbers[@]}") ;;
    --gpus | --gpus=*) read_numbers "$@" && gpus=("${numbers[@]}") ;;
    --large-batch) preset=("${large_batch[@]}") ;;
    --plan) only_plan=true ;;
    -*) read_common "$1" ;;
    *) overrides+=("$1") ;;
  esac
  shift "$used"
done
[[ -n $data && -n $bullets && -n $long && -n $out ]] ||
  die "--data, --bullets, --long and --out are required; see --help"
overrides=("${preset[@]}" "${overrides[@]}")

# A lane takes its runs in turn, beside the other lanes.
runs=$((${#configs[@]} * ${#seeds[@]})) lanes=1
if ((${#gpus[@]})); then
  ((${#launcher[@]} == 0)) || die "--gpus uses gpu.sh, so give no launcher after --"
  launcher=("$launch/gpu.sh") lanes=$((${#gpus[@]} < runs ? ${#gpus[@]} : runs))
elif ((${#launcher[@]} == 0)); then
  launcher=("$launch/local.sh")
elif [[ ${launcher[0]##*/} == slurm.sh ]]; then
  lanes=$runs
fi
$wants_doctor || launcher+=(--no-doctor)

echo "# Plan: $runs runs, $lanes at a time, with ${#seeds[@]} of each model"
for config in "${configs[@]}"; do
  echo "# $config"
  run catjax train --config "$config" --data "$data" --dry-run --target "$target" --time-only \
    "${overrides[@]}"
done
! $only_plan || exit 0

# The baselines run first, so that a bad test file fails before days of training.
run catjax summarize --raw --model lead-3 "$bullets" --output "$out/bullets/lead-3.jsonl"
for lead in lead-3 lead-2; do
  run catjax summarize --raw --model "$lead" "$long" --output "$out/long/$lead.jsonl"
done

# Runs a job on the GPU of the current `lane`, if it has one.
job() {
  local words=("${launcher[@]}" ${gpus[lane]:+--gpus "${gpus[lane]}"} "$@")
  if $dry_run; then quote "${words[@]}"; else "${words[@]}" >&2; fi
}

# one_run CONFIG SEED: trains, exports, and decodes the styles that the model has learned.
one_run() {
  local ending=${2:+-seed$2} style
  local folder=$out/$1$ending
  job train --config "$1" --data "$data" --workdir "$folder/run" "${overrides[@]}" ${2:+"train.seed=$2"}
  job export "$folder/run" --out "$folder/model"
  for style in bullets long; do
    [[ $1:$style != cat-ls:bullets && $1:$style != cat-cnndm:long ]] || continue
    local options=(--raw --model "$folder/model" "${!style}" --style "$style" --output)
    job decode "${options[@]}" "$out/$style/$1$ending.jsonl" --beta 0
    job decode "${options[@]}" "$out/$style/$1+kc$ending.jsonl"
  done
}

one_lane() {
  local lane=$1 i
  for ((i = lane; i < runs; i += lanes)); do
    one_run "${configs[i % ${#configs[@]}]}" "${seeds[i / ${#configs[@]}]}"
  done
}

if ((lanes == 1)) || $dry_run; then
  for ((n = 0; n < lanes; n++)); do one_lane "$n"; done
else
  # Each lane is a process group, so that a signal can be passed on to all of its processes.
  groups=() failed=0
  stop() { trap '' INT TERM HUP && { kill -TERM -- "${groups[@]}" 2>/dev/null || true; } && wait && exit "$1"; }
  trap 'stop 129' HUP && trap 'stop 130' INT && trap 'stop 143' TERM
  set -m
  for ((n = 0; n < lanes; n++)); do
    one_lane "$n" </dev/null &
    groups+=("-$!")
  done
  set +m
  for group in "${groups[@]}"; do wait "${group#-}" || failed=$?; done
  trap - INT TERM HUP
  ((failed == 0)) || { say "a run has failed; the same command resumes" && exit "$failed"; }
fi

# table STYLE SYSTEM...: sets `files` to the outputs of these systems with every seed.
table() {
  local system seed
  files=()
  for system in "${@:2}"; do
    for seed in "${seeds[@]}"; do files+=("$out/$1/$system${seed:+-seed$seed}.jsonl"); done
  done
}
echo "# Table 1: bullets"
table bullets cat-{cnndm,joint}{,+kc}
run catjax evaluate --references "$bullets" --predictions "$out/bullets/lead-3.jsonl" "${files[@]}"
echo "# Table 2: long sentences"
table long cat-{ls,joint}{,+kc}
run catjax evaluate --preset newsroom --references "$long" \
  --predictions "$out"/long/lead-{3,2}.jsonl "${files[@]}"
