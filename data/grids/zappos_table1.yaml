# Table 1 of Zhang et al. 2019, beside the start, agents that need no RL, and the floor.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2, 3, 4]
