slurm-rt-health(5)

# NAME

slurm-rt-health - the settings and check types of health.toml

# DESCRIPTION

@include checks.md

# SEE ALSO

*slurm-rt-hook*(8), *slurm-rt*(1)

Pages such as running.md are in _share/doc/slurm-rt/docs_, under the prefix.
