# The frontier of equation 11 as printed: the discriminator's reward, and no anchor.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  train_lines: 30000
  seed: [0, 1, 2]
  methods: rcr_unanchored
  reward: discriminator
  alpha: [0.02, 0.05, 0.1]
  outside_judge: true
