# shellcheck shell=bash
# One node's task in a wide job. It sets the environment of a single-node job, and sources the job script.
# Arguments: JOB_SCRIPT SRUN_GUARD NODE...

rt_sequence_index=0
for rt_node in "${@:3}" ''; do
  [[ $rt_node != "$SLURMD_NODENAME" ]] || break
  rt_sequence_index=$((rt_sequence_index + 1))
done
[[ $rt_node && -x $2 ]] || exit "$RT_EXIT_NO_RUN_DIRECTORY"
((rt_sequence_index == 0)) || SLURM_RT_JOB+=-$rt_sequence_index

unset SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_DISTRIBUTION SLURM_UMASK "${!SLURM_JOB_CPUS_PER_NODE@}"
for rt_assignment in $SLURM_RT_ASKED; do export "${rt_assignment?}"; done
export ENVIRONMENT=BATCH HOSTNAME=$rt_node SLURM_JOB_NODELIST=$rt_node SLURM_NODELIST=$rt_node \
  SLURM_JOB_NUM_NODES=1 SLURM_NNODES=1 SLURM_JOB_CPUS_PER_NODE=$SLURM_CPUS_ON_NODE SLURM_NODEID=0 SLURM_PROCID=0 \
  SLURM_GTIDS=0 SLURM_TASKS_PER_NODE=${SLURM_NTASKS:-$((SLURM_CPUS_ON_NODE / ${SLURM_CPUS_PER_TASK:-1}))}
[[ -z $SLURM_STEP_GPUS ]] || export SLURM_JOB_GPUS=$SLURM_STEP_GPUS
# MPI libraries infer from these variables that their process is one of several ranks.
unset "${!SLURM_STEP@}" "${!SLURM_SRUN_@}" "${!SLURM_CPU_BIND@}" SLURM_LAUNCH_NODE_IPADDR SLURM_MPI_TYPE SRUN_DEBUG
unset SLURM_RT_ASKED SLURMD_DEBUG

# Every srun runs SLURM_PROLOG before it launches tasks, which could start on the job's other nodes. SRUN_GUARD kills
# that srun and sends USR1 to this shell; slurm-rt then resubmits the test in a separate job.
export SLURM_PROLOG=$2 SLURM_RT_LANE_PID=$$
trap 'rt_signal=USR1' USR1

# shellcheck source=/dev/null
. "$1"
