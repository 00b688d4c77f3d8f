# Figure 6, without the supervised start. rcr_penalty is the figure; rcr adds rejection to it.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  methods: [[rcr_penalty, rcr]]
  start_sessions: 0
  n_sessions: 40000
  lambda_max: [0, 0.01, 0.05, 0.2, 1]
  # The learner of version 0.3.0, which made this record:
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
