# Offline attributes again, from random weights, where the constraint is active. It pairs with zappos_scratch.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2, 3, 4]
  n_dialogues: 0
  methods: rcr
  sets: attributes
  start_sessions: 0
