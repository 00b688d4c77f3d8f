# Table 1 and Figure 4 without the supervised start.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2, 3, 4]
  n_dialogues: 0
  methods: [[rl, rl_naive, rcr, rcr_penalty]]
  start_sessions: 0
