#!/bin/bash
# Replaces srun where there is no allocation, because the real srun would submit a job. It runs the program once, so
# it accepts only options that do not change the program's input, output or environment.

flags=contiguous,disable-status,exact,label,overcommit,overlap,oversubscribe,preserve-env,quiet,spread-job,unbuffered
flags+=,verbose,whole,exclusive::,kill-on-bad-exit::,no-kill::
values=account,constraint,cores-per-socket,cpu-bind,cpu_bind,cpu-freq,cpus-per-gpu,cpus-per-task,distribution,exclude
values+=,export,gpu-bind,gpu-freq,gpus,gpus-per-node,gpus-per-socket,gpus-per-task,gres,gres-flags,hint,job-name,mem
values+=,mem-bind,mem-per-cpu,mem-per-gpu,mpi,network,nodelist,nodes,ntasks,ntasks-per-core,ntasks-per-gpu
values+=,ntasks-per-node,ntasks-per-socket,partition,qos,relative,reservation,sockets-per-node,threads-per-core,time,wait

exit_with_error() {
  echo "srun: error: with no Slurm job, $1" >&2
  exit 127
}

parsed=$(command -p getopt -n srun -o +ElOQsuvXK::k::A:c:C:G:J:m:n:N:p:q:r:t:w:W:x: -l "$flags,${values//,/:,}:" -- "$@") ||
  exit_with_error "only size and placement options are supported"
eval "set -- $parsed"
while [[ $1 != -- ]]; do
  [[ $1 != --export || ${2^^} == ALL ]] || exit_with_error "--export can only be ALL"
  shift
done
shift
(($# > 0)) || exit_with_error "there is no program to run"
exec -- "$@"
