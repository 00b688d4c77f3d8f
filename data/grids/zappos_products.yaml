# Table 1 on products that training never saw, in any colour.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test_by_product
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: [[start, rl, rl_naive, rcr, ranking, best, floor]]
