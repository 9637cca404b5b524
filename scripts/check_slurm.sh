#!/usr/bin/env bash
# Run the smoke config through a real one-node Slurm and locally, and compare the results.
#
# Needs root, Debian's slurmctld, slurmd, slurm-client, munge and iproute2, and on PATH a snakemake
# with the `slurm` extra. Everything runs in namespaces of its own: the daemons see no network but
# loopback, the machine's /etc/slurm is untouched, and they all end when this script does.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    exec unshare --net --pid --fork --kill-child --mount-proc bash "$0" --inside
fi

project=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
node=$(hostname --short)
echo "Working in $work"
mkdir "$work"/{etc,state,spool,local,slurm}
chmod 755 "$work"

ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo wants an address besides 127.0.0.1

cat > "$work/etc/slurm.conf" <<END
ClusterName=check
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=86400
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
END
# Snakemake's job steps drop SLURM_CONF, so the file has to be at its usual place.
mount --bind "$work/etc" /etc/slurm

wait_for() {
    for _ in {1..60}; do
        "$@" && return
        sleep 0.5
    done
    echo "Gave up waiting for: $*. The logs are in $work." >&2
    return 1
}
node_is_idle() { [[ $(sinfo --noheader --format %t 2> /dev/null) == idle ]]; }

mungekey --create --keyfile "$work/munge.key"
munged --foreground --socket "$work/munge.socket" --key-file "$work/munge.key" \
    --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" &> "$work/munged.log" &
wait_for test -S "$work/munge.socket"
slurmctld -D &> "$work/slurmctld.log" &
slurmd -D &> "$work/slurmd.log" &
wait_for node_is_idle

smoke() {
    snakemake --snakefile "$project/Snakefile" --directory "$work/$1" \
        --configfile "$project/workflow/configs/smoke.yaml" "${@:2}"
}
smoke local --cores 1 --quiet rules
# There is no accounting database, so sacct cannot tell how a job ended.
smoke slurm --profile "$project/workflow/profiles/slurm" --quiet rules --retries 0 \
    --slurm-status-command squeue --slurm-no-account \
    --slurm-init-seconds-before-status-checks 5 --seconds-between-status-checks 5

completed=$(squeue --noheader --states COMPLETED | wc -l)
((completed > 0))
diff --recursive --brief "$work"/{local,slurm}/results/stages
diff --recursive --brief --exclude times.parquet "$work"/{local,slurm}/results/scores
asymlasso audit "$work/slurm"
echo "$completed Slurm jobs gave the same stages and scores as the local run, byte for byte."
