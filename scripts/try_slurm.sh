#!/usr/bin/env bash
# Runs one sweep in sequence, under joblib and on a real one-node Slurm, and compares the metrics.
#
# Run it as root on a Debian machine or container that has no Slurm running, with qvirl on the PATH:
#     apt-get install slurm-wlm munge
#     uv run scripts/try_slurm.sh
# Slurm's files stay in a temporary folder, and its daemons end with this script.
set -euo pipefail
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
stop() {
  for file in "$work"/*.pid; do kill "$(cat "$file")" 2>/dev/null || true; done
  sleep 2
  rm -rf "$work"
}
trap stop EXIT

mkdir state spool
mungekey --create --keyfile munge.key
munged --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
  --pid-file "$work/munge.pid" --log-file "$work/munge.log" --seed-file "$work/munge.seed"

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
slurmctld
slurmd
for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format %T)" = idle ]; then break; fi
  sleep 1
done
srun --immediate=30 true || { tail slurmctld.log slurmd.log; exit 1; }

for launcher in sequential joblib slurm; do
  # The jobs that ask for 0 trajectories must fail, and stop no other.
  if qvirl fit -m launcher=$launcher sweep=$launcher env=pendulum seed=0,1 demos.trajectories=0,2 \
    method=bc method.cloning.steps=200 \
    control.cloning.steps=200 evaluation.episodes=2 >"$launcher.log" 2>&1; then
    echo "$launcher: the failed jobs went unreported"
    exit 1
  fi
  grep "2 of 4 jobs failed" "$launcher.log" || { tail -n 30 "$launcher.log"; exit 1; }
done

python - <<'PYTHON'
import json
from pathlib import Path

found = []
for launcher in "sequential", "joblib", "slurm":
    runs = [json.loads(path.read_text()) for path in Path("runs", launcher).glob("*/result.json")]
    finished = [run for run in runs if run["status"] == "finished"]
    found.append({run["seed"]: run["metrics"] | {"fit_seconds": None} for run in finished})
assert len(found[0]) == 2 and found == [found[0]] * 3, found
print("The three launchers gave the same metrics.")
PYTHON
