# Does the violation rate land on the threshold that was asked for?
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  train_lines: 30000
  seed: [0, 1, 2]
  methods: rcr
  alpha: [0.02, 0.05, 0.1, 0.3]
