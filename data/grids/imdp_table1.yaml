# Table 1 of Petrik & Luss 2016. The MILP starts cold, as theirs does, and runs on one log only.
notebook: 05_interpretable_mdp.ipynb
grid:
  profile: paper
  log: tours2018
  methods: milp
  time_limit: 180
also:
  log: [tours2018, tours2020, clothes]
  methods: [[static, iterated, relaxation, best]]
  questions: none
labels:
  milp: milp_3min
