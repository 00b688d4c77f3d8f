# The settings that the paper leaves open, for its own learner, on validation products.
# Each method has eight trainings: six step sizes, then two choices of its own at 3e-4, which is level with the best.
# It keeps the setting with its own lowest NI, whatever that does to the gaps between methods.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: validation
  seed: 0
  n_dialogues: 0
  learner: reinforce
  start_sessions: 0
  n_components: 2048
  retries: 100
  n_sessions: 40000
  batch_sessions: 32
  trust_radius: 0.1
  match_in_training: false
  reject_in_training: false
  credit: drawn
  greedy: false
  methods: [[rl, rl_naive, rcr]]
cases:
  choice:
    step size: { baseline: false, policy_rate: [7e-5, 2e-4] }
    step size with a baseline: { baseline: true, policy_rate: [3e-5, 1e-4, 3e-4, 1e-3] }
    rejection in training: { methods: rcr, baseline: true, policy_rate: 3e-4, reject_in_training: true, credit: [shown, drawn] }
    matching in training: { methods: rl_naive, baseline: true, policy_rate: 3e-4, match_in_training: true, credit: [shown, drawn] }
    trust region: { methods: rl, baseline: true, policy_rate: 3e-4, trust_radius: [0.02, 1] }
