# Chapter 2 on all the real shoes: the two learned tests for a violation, and matching.
notebook: 02_constraint_discriminator.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  start_sessions: 50000
  n_sessions: 40000
