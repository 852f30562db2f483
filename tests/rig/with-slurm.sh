#!/usr/bin/env bash
# with-slurm.sh PORT LOGS COMMAND...: runs a command with a one-node Slurm, in a network that has only loopback.
# Slurm keeps its state beside ${SLURM_CONF}, and uses four ports from PORT. These files in that folder change it:
#   more.conf  More lines for slurm.conf. If they name slurmdbd, that is started too, with a database of its own.
#   node.sh    Is sourced before slurmd starts, in a mount namespace that only the node has.
set -euo pipefail
port=$1 logs=$2
run=$(dirname "${SLURM_CONF:?}")
# shellcheck source=tests/rig/daemons.sh
source "$(dirname "$(realpath "$0")")/daemons.sh"

# Slurm resolves names with AI_ADDRCONFIG, which does not count 127.0.0.1.
ip address replace 127.0.0.2/8 dev lo
host=$(hostname -s)
mkdir "${run}"/{state,spool}
touch "${run}"/{more.conf,node.sh}
cat - "${run}/more.conf" >"${SLURM_CONF}" <<-EOF
	ClusterName=rig
	SlurmctldHost=${host}(127.0.0.1)
	SlurmctldPort=${port}
	SlurmdPort=$((port + 1))
	SlurmUser=root
	AuthInfo=socket=${run}/munge.socket
	AccountingStorageHost=127.0.0.1
	AccountingStoragePort=$((port + 2))
	AccountingStoragePass=${run}/munge.socket
	StateSaveLocation=${run}/state
	SlurmdSpoolDir=${run}/spool
	SlurmctldPidFile=${run}/slurmctld.pid
	SlurmdPidFile=${run}/slurmd.pid
	ProctrackType=proctrack/linuxproc
	SelectType=select/cons_tres
	SlurmdParameters=config_overrides
	SchedulerParameters=batch_sched_delay=0,sched_interval=1
	GresTypes=gpu
	NodeName=${host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=65536 Gres=gpu:big:1,gpu:small:1
	PartitionName=gpu Nodes=ALL Default=YES
EOF
mknod "${run}/gpu0" c 1 3
mknod "${run}/gpu1" c 1 5
printf 'Name=gpu Type=%s File=%s\n' big "${run}/gpu0" small "${run}/gpu1" >"${run}/gres.conf"
mungekey --create --keyfile "${run}/munge.key"
start munged munged --foreground --force --key-file "${run}/munge.key" --socket "${run}/munge.socket" \
	--pid-file "${run}/munge.pid" --seed-file "${run}/munge.seed"
await test -S "${run}/munge.socket"

if grep -q slurmdbd "${run}/more.conf"; then
	database=(--no-defaults --user=root --datadir="${run}/database" --innodb-log-file-size=8M --debug-no-sync)
	mariadb-install-db "${database[@]}" --skip-test-db &>"${logs}/mariadb-install-db.log"
	start mariadbd mariadbd "${database[@]}" --socket="${run}/mariadb.socket" --port=$((port + 3)) \
		--bind-address=127.0.0.1 --skip-grant-tables
	install --mode=600 /dev/stdin "${run}/slurmdbd.conf" <<-EOF
		AuthInfo=socket=${run}/munge.socket
		DbdHost=localhost
		DbdPort=$((port + 2))
		PidFile=${run}/slurmdbd.pid
		SlurmUser=root
		StorageType=accounting_storage/mysql
		StorageHost=127.0.0.1
		StoragePort=$((port + 3))
	EOF
	await test -S "${run}/mariadb.socket"
	start slurmdbd slurmdbd -D
	await sacctmgr --immediate add cluster rig
fi

start slurmctld slurmctld -D
# shellcheck disable=SC2016 # The inner shell expands it.
start slurmd unshare --mount bash -ec 'source "$0"; exec slurmd -D' "${run}/node.sh"
await sh -c 'sinfo --noheader | grep -q idle'
"${@:3}"
