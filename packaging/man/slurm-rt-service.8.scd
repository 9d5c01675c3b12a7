slurm-rt-service(8)

# NAME

slurm-rt-service - test every node regularly, and drain and return nodes automatically

# DESCRIPTION

@include service.md

# THE LIFE CYCLE OF A NODE

@include node-life-cycle.md

# LOG, EVENTS AND METRICS

@include monitoring.md#the-services-log-events-and-metrics

# THE AUDIT LOG

@include monitoring.md#the-audit-log

# SECURITY

@include trust.md

# EXIT STATUS

@include reference.md#exit-statuses-of-the-service

# SEE ALSO

*slurm-rt*(1), *slurm-rt-site*(5), *slurm-rt-hook*(8)

Pages such as running.md are in _share/doc/slurm-rt/docs_, under the prefix.
