#!/usr/bin/env bash
# usage: gpu.sh [--gpus 0,1] [--no-doctor] [--dry-run] train|finetune|export|decode|eval ARGUMENT...
#
# Runs a job on this machine's GPUs, all of them unless --gpus names some. It fails if JAX sees none.
# `catjax doctor` checks the machine before training, unless --no-doctor is given.
source "$(dirname "$0")/common.sh"

visible=()
while [[ $1 == -* ]]; do
  case ${1%%=*} in
    --gpus) read_value "$@" && visible=("CUDA_VISIBLE_DEVICES=$value") ;;
    *) read_common "$1" ;;
  esac
  shift "$used"
done
job_command gpu "$@"
run_here "${visible[@]}"
