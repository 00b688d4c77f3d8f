# The paper's rule for λ against PID, with our learner and the penalty alone, so that λ is all that differs.
# The constraint binds for all of these sessions. Neither gain was tuned, and both are reported.
notebook: 03_zappos_rcr.ipynb
grid:
  profile: paper
  split: test
  seed: [0, 1, 2]
  n_dialogues: 0
  learner: ppo
  start_sessions: 0
  n_components: 64
  n_sessions: 30000
  methods: rcr_penalty
cases:
  rule:
    gradient: { multiplier: gradient }
    PID, gain 1: { multiplier: pid, options.kp: 1 }
    PID, gain 5: { multiplier: pid, options.kp: 5 }
