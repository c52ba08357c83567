#!/usr/bin/env bash
# Runs a Slurm cluster of one node out of the current folder, which SLURM_CONF must point into.
#
# Start it as the first process of new network, host name and PID namespaces. Then the daemons and
# their jobs see only loopback, find their ports free, and all end when this process does.
set -euo pipefail

ip link set lo up
# Slurm resolves no IPv4 address, not even 127.0.0.1, on a host that has only that one.
ip address add 127.0.0.2/8 dev lo
hostname localhost
mkdir state spool
mungekey --create --keyfile "$PWD/munge.key"
munged --force --key-file "$PWD/munge.key" --socket "$PWD/munge" --pid-file "$PWD/munge.pid" \
  --seed-file "$PWD/munge.seed" --log-file "$PWD/munge.log"

# A requeued job waits for cred_expire seconds, 120 by default.
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthInfo=socket=$PWD/munge,cred_expire=5
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=64
PartitionName=all Nodes=localhost Default=YES
CONF
slurmctld -D &
slurmd -D &
wait
