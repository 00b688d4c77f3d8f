# What the paper leaves open. The answers are in each record's `extras`.
notebook: 05_interpretable_mdp.ipynb
grid:
  profile: paper
  log: [tours2018, tours2020, clothes]
  methods: best
  questions: [[fit, sensitivity, slates, margins, uncertainty]]
