#!/usr/bin/env bash
# The part of tpu.sh that runs on each worker. A job outlives the connection that started it.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.venv/bin:$PATH
job=$HOME/catjax-jobs/$2

is_running() { ! flock --shared --nonblock "$1/lock" true; }

case $1 in
  install) # The images' own Python is too old, so uv installs another.
    [[ -d .uv ]] || python3 -m pip install --quiet --target .uv uv
    [[ -d .venv ]] || .uv/bin/uv venv --quiet --python 3.12 .venv
    .uv/bin/uv pip install --quiet --python .venv --constraint requirements.txt --editable ".[tpu]"
    ;;
  start)
    mkdir -p "$job"
    ln -sfn "$job" "$job/../latest"
    # The job holds the lock while it runs. Processes left by a failed pod job exit on their own.
    exec 9>"$job/lock"
    flock --wait 600 9
    rm -f "$job/status"
    # shellcheck disable=SC2016
    setsid bash -c '"$@"; echo $? >"$0"' "$job/status" "${@:3}" </dev/null >>"$job/log" 2>&1 &
    ;;
  status)
    if [[ -d $job ]] && is_running "$job"; then
      echo running
    else
      cat "$job/status" 2>/dev/null || echo absent
    fi
    ;;
  tail) # With the latest job, also show the logs of any others that are still running.
    [[ -d $job ]] || { echo "$HOSTNAME: no such job has started here" && exit; }
    logs=("$job/log")
    for other in "$HOME"/catjax-jobs/*-*; do
      if [[ $2 == latest && ! $other -ef $job ]] && is_running "$other"; then logs+=("$other/log"); fi
    done
    tail "${@:3}" "${logs[@]}" | sed --unbuffered "s/^/$HOSTNAME: /"
    ;;
esac
