# Does our own learner gain from rejecting or matching while it trains? On validation products.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: validation
  seed: 0
  n_dialogues: 0
  learner: ppo
  start_sessions: 0
  n_sessions: 12800
  retries: 100
  methods: [[rl_naive, rcr]]
cases:
  in_training:
    neither: { methods: [[rl, rl_naive, rcr]], reject_in_training: false, match_in_training: false, credit: shown }
    with the shown shoe's credit: { reject_in_training: true, match_in_training: true, credit: shown }
    with the drawn shoe's credit: { reject_in_training: true, match_in_training: true, credit: drawn }
    with the shown shoe's credit and 10 retries:
      { methods: rcr, reject_in_training: true, match_in_training: true, credit: shown, retries: 10 }
