# Figure 6, without the supervised start. rcr_penalty is the figure; rcr adds rejection to it.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: [[rcr_penalty, rcr]]
  start_sessions: 0
  n_sessions: 40000
  lambda_max: [0, 0.01, 0.05, 0.2, 1]
