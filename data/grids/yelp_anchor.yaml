# How strong an anchor does the language model's reward need? A weight of 0 is in yelp_rewards.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  train_lines: 30000
  seed: [0, 1, 2]
  methods: rcr
  reward: language_model
  anchor: [0.01, 0.03, 0.1, 0.3]
