# The closest reading (zappos_table1), stopped at 40,000 sessions, with one choice changed at a time.
# No setting is tuned again for a change, but our learner has its own batch and step size.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  learner: reinforce
  start_sessions: 0
  n_components: 2048
  retries: 100
  n_sessions: 40000
  batch_sessions: 32
  baseline: true
  policy_rate: 3e-4
  methods: rcr
  trust_radius: 0.1
  reject_in_training: true
  match_in_training: true
  credit: shown
  repeats: false
  repeats_in_training: false
  sets: assumption1
also:
  - { methods: rl_naive, credit: drawn }
  - { methods: rl, trust_radius: 0.02 }
cases:
  reading:
    closest: {}
    repeats in evaluation: { repeats: true }
    no rejection in training: { reject_in_training: false }
    10 retries: { retries: 10 }
    sets from attributes: { sets: attributes }
    repeats in training: { repeats_in_training: true }
    repeats in both: { repeats_in_training: true, repeats: true }
    64 components: { n_components: 64 }
    supervised start: { start_sessions: 50000 }
    our learner: { learner: ppo, batch_sessions: 64, policy_rate: 0.003 }
