# Table 1 of Petrik & Luss 2016. The MILP starts cold, as theirs does.
notebook: 05_interpretable_mdp.ipynb
grid:
  profile: paper
  log: tours2018
  methods: [[static, iterated, milp]]
  time_limit: 180
labels:
  milp: milp_3min
