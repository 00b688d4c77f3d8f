# Violations against variety, as α moves. The methods that have no α are single points.
notebook: 04_yelp_text_generation.ipynb
grid:
  profile: paper
  split: test
  train_lines: 30000
  seed: [0, 1, 2]
  reward: language_model
  methods: [[rcr, best]]
  outside_judge: true
cases:
  alpha:
    0.01: { alpha: 0.01, best_alpha: 0.01 }
    0.02: { alpha: 0.02, best_alpha: 0.02 }
    0.05: { alpha: 0.05, best_alpha: 0.05 }
    0.1: { alpha: 0.1, best_alpha: 0.1 }
    0.3: { alpha: 0.3, methods: rcr } # best starts below this rate
    "": { methods: [[real, vae, rl, finetune, reject]] }
