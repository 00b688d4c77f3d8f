# The paper's rule for λ against PID, with the networks of chapter 4's default size.
# The constraint binds throughout at this α. Neither gain was tuned, and both are reported.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  train_lines: 30000
  width: 192
  epochs: 3
  seed: [0, 1, 2]
  methods: rcr
  reward: language_model
  alpha: 0.1
cases:
  rule:
    gradient: { multiplier: gradient }
    PID, gain 1: { multiplier: pid, options.kp: 1 }
    PID, gain 5: { multiplier: pid, options.kp: 5 }
