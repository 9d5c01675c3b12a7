slurm-rt(1)

# NAME

slurm-rt - tell which nodes of a Slurm site are good

# SYNOPSIS

*slurm-rt* [*--config* _FILE_] [*--mock* _FILE_] _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

# DESCRIPTION

slurm-rt runs tests on a cluster's nodes, and ends with a hostlist for each
verdict. *slurm-rt run --distribute=all* needs no configuration.

# COMMANDS

@commands

# RUNNING TESTS

@include running.md

# THE LIFE OF A RUN

@include life-of-a-run.md

# STATUSES AND VERDICTS

@include verdicts.md

# EXIT STATUSES, FILES AND VARIABLES

@include reference.md

# SEE ALSO

*slurm-rt-suite*(5), *slurm-rt-site*(5), *slurm-rt-health*(5), *slurm-rt-hook*(8), *slurm-rt-service*(8), *sbatch*(1)

Pages such as running.md are in _share/doc/slurm-rt/docs_, under the prefix.
