# Figure 6 under the closest reading (zappos_table1), stopped at 40,000 sessions: the penalty alone, as in the paper.
# The penalty alone takes λ to the paper's cap of 1, so there is one cap beyond that.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  learner: reinforce
  start_sessions: 0
  n_components: 2048
  n_sessions: 40000
  batch_sessions: 32
  baseline: true
  policy_rate: 3e-4
  trust_radius: 0.1
  methods: rcr_penalty
  lambda_max: [0.01, 0.05, 1, 5]
