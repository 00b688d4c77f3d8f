# λ from random weights, when the cost is averaged within each session first.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: rcr_penalty
  start_sessions: 0
  n_sessions: 40000
  cost_per_session: true
