# A customer whose next click depends on the page, on each whole log. More is in each record's `extras`.
notebook: 05_interpretable_mdp.ipynb
rows: shop_rules
grid:
  profile: paper
  log: [tours2018, tours2020, clothes]
  methods: best
  n_starts: 3
  questions: browsing
