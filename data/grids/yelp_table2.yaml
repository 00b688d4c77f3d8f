# Tables 2 and 3 of Zhang et al. 2019, beside real sentences, the VAE alone, no anchor, two rivals and our best.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  train_lines: 30000 # of each label: the official files are cut to the copy behind the record
  seed: [0, 1, 2]
