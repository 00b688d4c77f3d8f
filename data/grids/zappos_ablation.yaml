# The penalty and the rejection step apart.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: [[rcr_penalty, rcr_rejection]]
