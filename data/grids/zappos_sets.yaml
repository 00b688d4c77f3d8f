# The discriminator trained on offline attributes (appendix A.2).
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: rcr
  sets: attributes
