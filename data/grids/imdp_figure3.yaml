# Figure 3: 50 instances, which take ten fits from different seeds in turn.
notebook: 05_interpretable_mdp.ipynb
grid:
  profile: paper
  log: [tours2018, tours2020, clothes]
  methods: [[static, iterated, pagewise, best]]
  questions: none
  n_instances: 50
  n_fits: 10
