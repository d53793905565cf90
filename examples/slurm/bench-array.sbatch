#!/usr/bin/env bash
# Measures a lab's configs, one in each task of a Slurm job array. See docs/cluster.md.
#
#   sbatch --array=0-2 --gres=gpu:1 bench-array.sbatch LAB [FLAGS OF tokdyno bench]
#
#SBATCH --job-name=tokdyno
#SBATCH --output=tokdyno-%A_%a.out
#SBATCH --nodes=1
#SBATCH --time=00:30:00
set -euo pipefail

fail() {
  echo "bench-array: $*" >&2
  exit 2
}

# Sorts by bytes, so that nodes with different locales number the configs alike. Only the function sees this locale.
find_configs() {
  local LC_ALL=C
  shopt -s nullglob
  configs=("$1"/configs/*.toml)
}

(($#)) || fail "name the lab: sbatch --array=0-N bench-array.sbatch LAB [FLAGS OF tokdyno bench]"
lab=$1
shift
task=${SLURM_ARRAY_TASK_ID:-}
[[ $task ]] || fail "this is not a task of a job array. Submit it with sbatch --array=0-N."

find_configs "$lab"
count=${#configs[@]}
((count)) || fail "task $task has no config: this node finds no .toml file in $lab/configs."
((task < count)) || fail "task $task has no config: $lab/configs holds $count, so use --array=0-$((count - 1))."

echo "Task $task measures ${configs[task]}"
exec tokdyno bench "${configs[task]}" --lab "$lab" "$@"
