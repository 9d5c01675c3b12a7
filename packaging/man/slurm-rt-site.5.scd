slurm-rt-site(5)

# NAME

slurm-rt-site - site.toml, which says how slurm-rt reaches a site's nodes

# DESCRIPTION

@include site.md

# SEE ALSO

*slurm-rt*(1), *slurm-rt-suite*(5)

Pages such as running.md are in _share/doc/slurm-rt/docs_, under the prefix.
