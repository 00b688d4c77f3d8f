# Table 1 of Zhang et al. 2019, with rows for random shoes and the supervised start.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2, 3, 4]
