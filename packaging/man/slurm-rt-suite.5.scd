slurm-rt-suite(5)

# NAME

slurm-rt-suite - the format of slurm-rt's test suites

# DESCRIPTION

@include suites.md

# SEE ALSO

*slurm-rt*(1), *slurm-rt-site*(5)

Pages such as running.md are in _share/doc/slurm-rt/docs_, under the prefix.
