#!/usr/bin/env bash
# usage: paper.sh --data DATA --bullets FILE --long FILE --out OUT [--no-doctor] [--dry-run]
#                 [KEY=VALUE...] [-- LAUNCHER [OPTION...]]
#
# Trains the paper's CNNDM, LS and Joint models, decodes with and without keywords, and prints its
# two tables. DATA is a folder from `catjax prepare` with both styles, and each FILE is the test set
# of one. KEY=VALUE changes all three configs. Jobs run through LAUNCHER (default: local.sh), and
# baselines and scores on this machine. Repeating the command resumes the training.
source "$(dirname "$0")/common.sh"

data='' bullets='' long='' out='' overrides=() launcher=("$launch/local.sh")
while (($#)); do
  case $1 in
    --) launcher=("${@:2}") && break ;;
    --data | --data=*) read_value "$@" && data=$value ;;
    --bullets | --bullets=*) read_value "$@" && bullets=$value ;;
    --long | --long=*) read_value "$@" && long=$value ;;
    --out | --out=*) read_value "$@" && out=$value ;;
    -*) read_common "$1" ;;
    *) overrides+=("$1") used=1 ;;
  esac
  shift "$used"
done
[[ -n $data && -n $bullets && -n $long && -n $out && -n ${launcher[0]} ]] ||
  die "--data, --bullets, --long and --out are required, and a launcher after --; see --help"
$wants_doctor || launcher+=(--no-doctor)

job() {
  if $dry_run; then quote "${launcher[@]}" "$@"; else "${launcher[@]}" "$@" >&2; fi
}

# The baselines run first, so that a bad test file fails before days of training.
run catjax summarize --raw --model lead-3 "$bullets" --output "$out/bullets/lead-3.jsonl"
for lead in lead-3 lead-2; do
  run catjax summarize --raw --model "$lead" "$long" --output "$out/long/$lead.jsonl"
done

for config in cat-cnndm cat-ls cat-joint; do
  job train --config "$config" --data "$data" --workdir "$out/$config/run" "${overrides[@]}"
  job export "$out/$config/run" --out "$out/$config/model"
done

# decode STYLE FILE CONFIG...
decode() {
  local config
  for config in "${@:3}"; do
    local options=(--raw --model "$out/$config/model" "$2" --style "$1" --output)
    job decode "${options[@]}" "$out/$1/$config.jsonl" --beta 0
    job decode "${options[@]}" "$out/$1/$config+kc.jsonl"
  done
}
decode bullets "$bullets" cat-cnndm cat-joint
decode long "$long" cat-ls cat-joint

echo "# Table 1: bullets"
run catjax evaluate --references "$bullets" \
  --predictions "$out"/bullets/{lead-3,cat-{cnndm,joint}{,+kc}}.jsonl
echo "# Table 2: long sentences"
run catjax evaluate --preset newsroom --references "$long" \
  --predictions "$out"/long/{lead-{3,2},cat-{ls,joint}{,+kc}}.jsonl
