"""Finding an item by text feedback (Zhang et al. 2019, sections 3.1, 3.2 and 5.1)."""
