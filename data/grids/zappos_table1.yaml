# Table 1 of Zhang et al. 2019 under our closest reading, which was fixed before any run on the test shoes:
# equation 6, only the encoders pretrained, all 2,048 features, up to 100 retries, and 100,000 sessions.
# Where the paper is silent, each method has the setting with its own lowest NI in zappos_tuning.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2, 3, 4]
  learner: reinforce
  start_sessions: 0
  n_components: 2048
  retries: 100
  n_sessions: 100000
  batch_sessions: 32
  baseline: true
  policy_rate: 3e-4
  methods: rcr
  trust_radius: 0.1
  reject_in_training: true
  match_in_training: true
  credit: shown
also:
  - { methods: rl_naive, credit: drawn }
  - { methods: [[random, start, rl, ranking, best, floor]], trust_radius: 0.02 }
