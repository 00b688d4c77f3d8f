# The constraint's accuracy as its training set grows. No generator is scored, so those are tiny.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  train_lines: [3750, 7500, 15000, 30000]
  methods: real
  width: 8
  epochs: 3
  n_samples: 100
rows: raters
