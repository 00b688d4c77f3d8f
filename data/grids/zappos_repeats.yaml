# The agents of Table 1, evaluated with no rule against showing a shoe again.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: [[start, rl, rl_naive, rcr]]
  repeats: true
