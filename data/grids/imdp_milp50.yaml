# The last column of Table 1. A solve ends sooner if it proves its policy optimal.
notebook: 05_interpretable_mdp.ipynb
grid:
  profile: paper
  log: tours2018
  methods: milp
  time_limit: 3000
labels:
  milp: milp_50min
