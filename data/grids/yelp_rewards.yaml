# Equation 11 with no anchor, under each reward that the paper names, and scored along the way as if stopped early.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  train_lines: 30000
  seed: [0, 1, 2]
  methods: [[rl_unanchored, rcr_unanchored]]
  reward: [discriminator, language_model, bleu]
  score_stages: true
  outside_judge: true
