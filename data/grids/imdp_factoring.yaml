# Does Remark 4.4 make the MILP for slates of two any faster?
notebook: 05_interpretable_mdp.ipynb
grid:
  profile: paper
  log: tours2018
  methods: best
  questions: factoring
