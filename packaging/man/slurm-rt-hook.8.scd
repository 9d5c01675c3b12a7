slurm-rt-hook(8)

# NAME

slurm-rt-hook - check a node from Slurm's prolog, epilog and health check

# SYNOPSIS

*slurm-rt-hook* [--config _FILE_] [--keep-dir _DIR_] [--verify]

# DESCRIPTION

@include health.md

# THE LIFE CYCLE OF A NODE

@include node-life-cycle.md

# SECURITY

@include trust.md#the-hook

# LOG AND METRICS

@include monitoring.md#the-hooks-log-and-metrics

# THE AUDIT LOG

@include monitoring.md#the-audit-log

# EXIT STATUS

@include reference.md#exit-statuses-of-the-hook

# SEE ALSO

*slurm-rt-health*(5) for the settings and the check types, *slurm-rt*(1), *slurm.conf*(5)

Pages such as running.md are in _share/doc/slurm-rt/docs_, under the prefix.
