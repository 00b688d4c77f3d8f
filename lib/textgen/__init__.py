"""Generating reviews under a sentiment constraint (Zhang et al. 2019, sections 3.3 and 5.2)."""
