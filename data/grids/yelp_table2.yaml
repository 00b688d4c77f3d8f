# Table 2 of Zhang et al. 2019, with rows for real sentences, the VAE alone, and no anchor.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
