format: jb-book
root: index
parts:
  - caption: Chapters
    numbered: 1
    chapters:
      - file: chapters/01_background
      - file: chapters/02_constraint_discriminator
      - file: chapters/03_zappos_rcr
      - file: chapters/04_yelp_text_generation
      - file: chapters/05_interpretable_mdp
      - file: chapters/06_np_hardness_examples
      - file: chapters/07_table1_reproduction
  - caption: Evidence
    numbered: 1
    chapters:
      - file: chapters/evidence/shoes
      - file: chapters/evidence/reviews
      - file: chapters/evidence/rules
      - file: chapters/evidence/verdicts
  - caption: Manual
    chapters:
      - file: notation
      - file: manual/running
      - file: manual/data
      - file: manual/parameters
      - file: manual/sweeps
      - file: manual/idea
      - file: manual/log
      - file: manual/pomdp
      - file: manual/shoes
      - file: manual/sentences
      - file: manual/departures
      - file: manual/publishing
      - file: manual/library
      - file: manual/performance
      - file: manual/contributing
      - file: status
      - file: references
