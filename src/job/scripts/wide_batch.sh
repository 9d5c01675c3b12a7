# shellcheck shell=bash
# The batch script of a wide job. Its arguments are passed to srun.

# The other nodes must get the submitted environment, not this node's limits or the variables of its TaskProlog.
rt_srun=$(command -v srun)
for rt_name in $(compgen -e); do [[ $rt_name == *SLURM* ]] || export -n "${rt_name?}"; done
for rt_name in "${!SLURM_RT_COPY_@}"; do
  export "${rt_name#SLURM_RT_COPY_}=${!rt_name}"
  unset "$rt_name"
done

# Passes the per-node values of the job's options to wide_task.sh. The step would overwrite or reject these variables.
export SLURM_RT_ASKED="${SLURM_NTASKS:+SLURM_NTASKS=1 SLURM_NPROCS=1}"
SLURM_RT_ASKED+=" ${SLURM_NTASKS_PER_NODE:+SLURM_NTASKS_PER_NODE=1}"
SLURM_RT_ASKED+=${SLURM_GPUS_PER_NODE:+ SLURM_GPUS_PER_NODE=$SLURM_GPUS_PER_NODE}
unset SLURM_GPUS_PER_NODE

rt_srun_output=$("$rt_srun" --propagate=NONE "$@" 2>&1)
rt_status=$?
# Slurm marks only the step as out of memory, not the job; and srun exits with 0 after a node failure.
[[ $rt_srun_output != *'Out Of Memory'* ]] || exit "$RT_EXIT_OUT_OF_MEMORY"
[[ $rt_status == 0 && $rt_srun_output != *'Node failure'* ]]
