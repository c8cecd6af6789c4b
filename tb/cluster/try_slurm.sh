#!/usr/bin/env bash
# Tries `verbena sweep --slurm` on a one-node Slurm of its own, in a network namespace that has only
# loopback. It needs root and Debian's slurm-wlm.
set -euo pipefail
if [[ ${1:-} != inside ]]; then
  exec unshare --net "$0" inside
fi
root=$(realpath "$(dirname "$0")/../..")
folder=$(mktemp -d)
cd "$folder"
ip link set lo up
# Without an address beside 127.0.0.1, getaddrinfo resolves nothing for Slurm.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=try
SlurmctldHost=$(hostname -s)(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
StateSaveLocation=$folder
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
NodeName=one NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=one Default=YES
END
slurmctld -D >slurmctld.log 2>&1 &
daemons=($!)
slurmd -D -N one >slurmd.log 2>&1 &
daemons+=($!)
trap 'kill "${daemons[@]}"; wait; rm -r "$folder"' EXIT

until_true() {
  timeout 120 bash -c "until $1; do sleep 0.2; done"
}
# expect STATUS ARGS...
expect() {
  local status=0
  "${sweep[@]}" "${@:2}" || status=$?
  [[ $status == "$1" ]]
}
sweep=("$root/build/bin/verbena" sweep "$root/examples/incast.toml" --seeds 2)
until_true 'sinfo --noheader | grep -q idle'

echo "A job array gives the table that GNU parallel gives, with a bad point among the good."
points=(--vary 'fabric.mtu=1024,3,2048')
expect 1 "${points[@]}" --out here
expect 1 "${points[@]}" --out "in 'slurm' %a" --slurm --sbatch=--time=5
cmp here/sweep.csv "in 'slurm' %a/sweep.csv"

echo "A job that sbatch refuses is an error."
expect 2 --out refused --slurm --sbatch=--partition=none

echo "Without waiting, nothing is submitted twice, and the results are gathered later."
expect 0 --out later --slurm --no-wait --sbatch=--begin=now+5
expect 2 --out later --slurm
until_true '! squeue --noheader | grep -q .'
expect 0 --out later --gather

echo "An interruption cancels the array, and the sweep resumes."
"${sweep[@]}" --out cut --slurm --vary run.duration=1ms,1000s &
until_true "ls cut/runs/*/errors.txt 2>/dev/null | wc -l | grep -qx 4"
kill $!
wait $! || true
until_true '! squeue --noheader | grep -q .'
expect 0 --out cut --slurm --vary run.duration=1ms,2ms | grep '2 runs to do'
echo "All is well."
