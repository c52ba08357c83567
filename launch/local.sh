#!/usr/bin/env bash
# usage: local.sh [--no-doctor] [--dry-run] train|finetune|export|decode|eval ARGUMENT...
#
# Runs a job on this machine, on whatever devices JAX sees.
# `catjax doctor` checks the machine before training, unless --no-doctor is given.
source "$(dirname "$0")/common.sh"

while [[ $1 == -* ]]; do
  read_common "$1"
  shift "$used"
done
job_command "" "$@"
# Huge pages speed up training on a CPU; see docs/training.md.
run_here "GLIBC_TUNABLES=${GLIBC_TUNABLES-glibc.malloc.hugetlb=1}"
