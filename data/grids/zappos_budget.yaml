# Each method on the unseen shoes at seven points of its training, with the paper's learner and with ours.
# With the paper's, rl, rl_naive and rcr are the trainings of zappos_table1, and RCR's two parts have its settings.
# With ours, nothing rejects or matches in training, as zappos_rejection decided.
notebook: 03_zappos_rcr.ipynb
rows: stages
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  start_sessions: 0
  retries: 100
  n_sessions: 100000
  score_stages: true
  learner: reinforce
  n_components: 2048
  batch_sessions: 32
  baseline: true
  policy_rate: 3e-4
  trust_radius: 0.1
  reject_in_training: true
  match_in_training: true
  credit: shown
cases:
  learner:
    reinforce:
      - { methods: [[rcr, rcr_penalty, rcr_rejection]] }
      - { methods: rl_naive, credit: drawn }
      - { methods: rl, trust_radius: 0.02 }
    ppo:
      learner: ppo
      n_components: 64
      batch_sessions: 64
      policy_rate: 0.003
      reject_in_training: false
      match_in_training: false
      methods: [[rl, rl_naive, rcr, rcr_penalty, rcr_rejection]]
