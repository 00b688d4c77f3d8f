# Table 1 on products that training never saw, in any colour.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test_by_product
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: [[start, rl, rl_naive, rcr, ranking, best, floor]]
  # The learner of version 0.3.0, which made this record:
  start_sessions: 50000
  n_components: 64
  learner: ppo
  optimiser: adam
  batch_sessions: 256
  passes: 1
  factored: false
  policy_rate: 0.001
  discount: 0.5
  advantage_decay: 0.8
  exploration: 0.05
  multiplier_rate: 0.0002
  discriminator_steps: 16
  retries: 10
  reject_in_training: false
  match_in_training: true
  credit: shown
