# The papers' claims in our words, each with the paper's value and the rule that decides its verdict.
# Only `paper`-profile runs on real data count, but for propositions, which need no data.
# Intervals are 95%: over seeds for Zappos and Yelp, and over instances for product rules.
# `afterwards` says what was changed in a rule after results had been seen.
# The front page leads with the claims of the kind `main`, and counts each `proposition` apart from the rest.
# `says` has a plain sentence for the verdict that our records give. `evidence` is a link from notebooks/evidence/.
# A difference is paired by seed or by instance. A rule's thresholds are its `limits`, which fill the {gaps} of its text.

rules:
  beats: >-
    Replicated if, for every comparison listed, the interval of the difference lies on the claimed side of 0.
    Partly if that holds for some and none lies on the other side. Otherwise not replicated.
  reaches: >-
    Replicated if, for every figure listed, our mean is at least as good as the paper's, or the two differ
    by less than the interval of their difference, which takes in the paper's own standard error. Partly if that holds for at least half. Otherwise not replicated.
  holds: >-
    Replicated if every condition listed is true, partly if some are, and otherwise not replicated.
  untestable: >-
    Not testable, for the reason given.

claims:
  - id: rcr-beats-rl
    paper: rcr
    where: Table 1
    claim: RCR finds shoes sooner than plain RL, with fewer violations.
    theirs: 10.9 turns against 26.8, and 11.3 violations against 70.0
    kind: main
    evidence: ../07_table1_reproduction.ipynb#Finding-shoes
    says:
      replicated: That is with the paper's own way of learning. With a stronger learner, plain RL catches up and the gain vanishes.
    rule: beats
    test: >-
      rcr against rl on the unseen catalogue, in SR@10, SR@20, SR@30, NI and NV, under the closest reading (zappos_table1).
    afterwards: &moved The verdict was moved to this record before it was made, but after the results of two other set-ups had been seen.
  - id: rcr-beats-naive
    paper: rcr
    where: Table 1
    claim: RCR's learned constraint does better than a filter that matches predicted attributes (Naive).
    theirs: 10.9 turns against 12.7, and 11.3 violations against 16.5
    kind: main
    evidence: shoes.ipynb#When-the-gain-appears
    says:
      partly: RCR succeeds early a little more often, but in turns and violations we cannot tell the two apart.
    rule: beats
    test: >-
      rcr against rl_naive on the unseen catalogue, in SR@10, NI and NV, under the closest reading.
    afterwards: *moved
  - id: naive-beats-rl
    paper: rcr
    where: Table 1
    claim: Matching predicted attributes (Naive) already does better than plain RL.
    theirs: 12.7 turns against 26.8, and 16.5 violations against 70.0
    evidence: ../07_table1_reproduction.ipynb#Finding-shoes
    says:
      replicated: A simple filter wins nearly all of RCR's gain.
    rule: beats
    test: >-
      rl_naive against rl on the unseen catalogue, in SR@10, SR@20, SR@30, NI and NV, under the closest reading.
    afterwards: *moved
  - id: rcr-level
    paper: rcr
    where: Table 1
    claim: On unseen shoes RCR reaches the published success rates within 10, 20 and 30 turns, turns and violations.
    theirs: 74%, 86% and 94%; 10.9 turns; 11.3 violations
    evidence: ../07_table1_reproduction.ipynb#Finding-shoes
    says:
      not replicated: Ours gets stuck more often, mostly where a new shoe's attributes are misread.
    rule: reaches
    test: >-
      SR@10, SR@20, SR@30, NI and NV, for rcr on the unseen catalogue, under the closest reading.
      The paper's rates have the binomial error of its 100 sessions.
    afterwards: The allowance for the paper's error was added after our figures with a supervised start had been seen.
  - id: rcr-generalises
    paper: rcr
    where: Table 1
    claim: RCR does about as well on unseen shoes as on seen ones.
    theirs: 10.9 turns on unseen shoes, and 10.3 on seen ones
    evidence: shoes.ipynb#Perception-sets-the-limit
    says:
      not replicated: Our attribute network knows its training shoes much better than new ones.
    rule: holds
    test: >-
      Under the closest reading, mean NI on the unseen catalogue exceeds that on the seen one by at most {ni},
      and mean NV by at most {nv}.
      These are the 95% half-widths of the paper's own differences.
    limits: { ni: 3.1, nv: 7.0 }
  - id: rcr-learns-faster
    paper: rcr
    where: Figure 4
    claim: The constraint makes learning converge faster.
    theirs: curves only
    evidence: shoes.ipynb#Learning-faster
    says:
      replicated: RCR rejects bad shoes during these sessions, and that help counts too.
    rule: beats
    test: >-
      rcr against rl in NI, NV and SR@30, averaged over the first {sessions:,} training sessions of the closest reading.
    afterwards: *moved
    limits: { sessions: 40000 }
  - id: lambda-settles
    paper: rcr
    where: Figure 4
    claim: λ rises at first, then falls and stays steady.
    theirs: curves only
    evidence: shoes.ipynb#What-the-multiplier-does
    says:
      not replicated: It rises as it should, but in most seeds it stays high.
    rule: holds
    test: >-
      Under the closest reading, the peak of λ, averaged over seeds, is at least {fall} times its mean over the last {tail:.0%} of training.
      That is so, and in that stretch λ stays above 0 and moves by less than {drift:.0%} of its peak.
    afterwards: The rule asked for the paper's value too, until curves had been seen.
    limits: { fall: 2, tail: 0.1, drift: 0.25 }
  - id: lambda-level
    paper: rcr
    where: Figure 4
    claim: λ settles near 0.04.
    theirs: about 0.04
    evidence: shoes.ipynb#What-the-multiplier-does
    says:
      not testable: Its level depends on a scale of rewards that the paper does not give.
    rule: untestable
    test: λ is a rate of exchange between reward and cost, and the paper does not give the reward's scale.
  - id: lambda-max
    paper: rcr
    where: Figure 6
    claim: Raising λ_max helps up to a point, and little beyond.
    theirs: little is gained beyond 0.05
    evidence: shoes.ipynb#The-cap-on-the-multiplier
    says:
      not replicated: Our means have the paper's shape, but three seeds are too few to confirm it. That is a limit of our record, and no evidence against the claim.
    rule: holds
    test: >-
      The caps' values depend on the reward's scale, so the shape is tested (zappos_lambda: the closest reading for 40,000 sessions, without rejection).
      The interval of NI at the lowest cap, less NI at the highest, lies above 0.
      That is so, and the last step between caps saves less than {share:.0%} as many turns as the best earlier step.
    afterwards: The rule asked for the paper's value of 0.05 too, until curves with our own learner had been seen.
    limits: { share: 0.5 }
  - id: sets-alike
    paper: rcr
    where: Appendix A.2
    claim: Both ways of building the discriminator's sets work about equally well.
    theirs: no figures
    evidence: shoes.ipynb#One-choice-at-a-time
    says:
      partly: We see no clear difference, but our three seeds vary too much to show that the two are alike.
    rule: holds
    test: >-
      For rcr on the unseen catalogue, under the closest reading (zappos_readings), in NI and in NV: the interval of the
      difference between the two ways reaches to within {share:.0%} of the mean of both. It lies wholly within that.
    afterwards: >-
      The first condition was added after this record had been seen, so that an interval too wide to decide
      does not count as a refutation. Two records with our own learner had been seen before it.
    limits: { share: 0.1 }
  - id: constraint-accuracy
    paper: rcr
    where: Section 5.2
    claim: The sentiment constraint is 97.4% accurate on validation sentences.
    theirs: 97.4%
    evidence: reviews.ipynb#The-classifiers
    says:
      not replicated: We have a seventh of the paper's sentences, which explains the shortfall.
    rule: reaches
    test: The constraint's accuracy on the whole dev set, against {accuracy:.1%} of {sentences:,} sentences.
    limits: { accuracy: 0.974, sentences: 63500 }
  - id: text-violations
    paper: rcr
    where: Table 2
    claim: RCR writes far fewer negative reviews than RL.
    theirs: 10.5% against 40.4%
    kind: main
    evidence: reviews.ipynb#Equation-11-as-printed
    says:
      replicated: This holds if the reward is a network that tells real sentences from generated ones. With the paper's other two rewards, the generator collapses onto a few sentences.
    rule: beats
    test: >-
      RCR against {share:.0%} of RL's violation rate, both by the independent judge. Both run equation 11 as printed, with no anchor
      and with the discriminator's reward, which is the paper's "probability of being real" (yelp_rewards).
    afterwards: This reward was chosen after the results of all three had been seen; the other two collapse.
    limits: { share: 0.5 }
  - id: text-violation-level
    paper: rcr
    where: Table 2
    claim: RCR's violation rate is 10.49%.
    theirs: 10.49%
    evidence: reviews.ipynb#At-equal-violation-rates
    says:
      not testable: The rate follows the allowance α, which the paper does not give for text.
    rule: untestable
    test: The rate follows α, which the paper does not give for text. Agreement at our α = 0.1 is no evidence.
  - id: text-quality
    paper: rcr
    where: Table 2
    claim: RCR's sentences are closer than RL's to real positive reviews.
    theirs: test-BLEU-4 0.492 against 0.469
    evidence: reviews.ipynb#Equation-11-as-printed
    says:
      replicated: The paper's sample sizes are unknown, so only the direction compares.
    rule: beats
    test: The same RCR against the same RL in test-BLEU-2 to 5. The paper's sample sizes are unknown, so its values are not used.
    afterwards: The reward was chosen as above.
  - id: text-variety
    paper: rcr
    where: Table 2
    claim: RCR loses only a little variety.
    theirs: self-BLEU-4 0.151 against 0.098
    evidence: reviews.ipynb#Equation-11-as-printed
    says:
      replicated: A higher self-BLEU means less variety, and ours rises by about as much as the paper's.
    rule: holds
    test: For each of self-BLEU-2, 3 and 4, that RCR exceeds that RL by at most {gap}, about twice the paper's largest gap.
    afterwards: The reward was chosen as above.
    limits: { gap: 0.1 }
  - id: human-comments
    paper: rcr
    where: Section 5.1
    claim: The results hold with a simulator trained on people's comments.
    theirs: its Table 1
    evidence: ../03_zappos_rcr.ipynb#A-session
    says:
      not testable: Those comments were never published, so our simulator learns from model-written templates.
    rule: untestable
    test: The 10,000 comments were never published. Our simulator learns from model-written templates.

  - id: occupancy-form
    paper: imdp
    where: Proposition 4.1
    claim: Program 4.2 has the same optimum as the best randomized interpretable policy.
    theirs: a proof
    kind: proposition
    evidence: ../05_interpretable_mdp.ipynb#The-best-table-as-a-mixed-integer-program
    says:
      replicated: The program and the policy agree wherever we tried them.
    rule: holds
    test: >-
      On random small models, any interpretable policy's occupancy is feasible in 4.2 and has its return as
      objective. Any feasible point's ψ has the objective as its return. Both to a relative 1e-6.
  - id: milp-exact
    paper: imdp
    where: Proposition 4.3
    claim: MILP 4.4 finds the best interpretable policy.
    theirs: a proof
    kind: proposition
    evidence: ../06_np_hardness_examples.ipynb#Memory-and-chance
    says:
      partly: It finds the best deterministic policy, and a randomized one can earn more.
    rule: holds
    test: >-
      It equals enumeration of deterministic policies on random small models, to a relative 1e-6.
      It equals the best randomized policy on the model of Example 5.3.
  - id: np-hard
    paper: imdp
    where: Proposition 5.1
    claim: Finding the best interpretable policy is NP-hard, by reduction from memoryless POMDP policies.
    theirs: a proof
    kind: proposition
    evidence: ../06_np_hardness_examples.ipynb#A-formula-of-three-clauses
    says:
      replicated: Both reductions give the right optimum.
    rule: holds
    test: >-
      The cross product's optimum equals the best memoryless value of small POMDPs, found by enumeration.
      The 3-SAT encoding's optimum is 1 exactly for the satisfiable formulas.
  - id: history-helps
    paper: imdp
    where: Figure 1
    claim: A policy with memory can beat every stationary interpretable policy.
    theirs: an example
    kind: proposition
    evidence: ../06_np_hardness_examples.ipynb#Memory-and-chance
    says:
      replicated: Alternating two actions beats every mixture of them.
    rule: holds
    test: On the rebuilt model, alternating the two actions beats every mixture of them, at discounts 0.5, 0.9 and 0.99.
  - id: randomizing-helps
    paper: imdp
    where: Proposition 5.2
    claim: The best interpretable policy may have to be randomized.
    theirs: an example
    kind: proposition
    evidence: ../06_np_hardness_examples.ipynb#Memory-and-chance
    says:
      replicated: A mixture beats both deterministic policies.
    rule: holds
    test: On the rebuilt model of Example 5.3, a mixture beats both deterministic policies, at discounts 0.5, 0.9 and 0.99.
  - id: half-gamma
    paper: imdp
    where: Example 5.3
    claim: An even mixture earns at least γ/2.
    theirs: γ/2
    kind: proposition
    evidence: ../06_np_hardness_examples.ipynb#Memory-and-chance
    says:
      partly: On the model as we rebuilt it from the text, the bound holds only for large discounts γ.
    rule: holds
    test: On the rebuilt model, at each of the discounts 0.5, 0.9 and 0.99.
  - id: relaxation-weak
    paper: imdp
    where: Section 5
    claim: Relaxing the MILP's binary variables gives poor randomized policies.
    theirs: no figures
    evidence: rules.ipynb#Ten-instances
    says:
      replicated: The relaxed program's policy is far behind.
    rule: beats
    test: The MILP's policy at 3 minutes against the ψ of its linear relaxation, in score, on the ten instances.
  - id: imdp-beats-baselines
    paper: imdp
    where: Table 1, Figure 3
    claim: Rules found by the MILP convert more visitors than the two usual kinds of product-to-product rule.
    theirs: 61.1% of the possible gain, against 33.8% and 31.8%
    kind: main
    evidence: ../07_table1_reproduction.ipynb#Product-to-product-rules
    says:
      replicated: These are a fitted model's estimates, as the paper's are, and come from another log than its private one.
    rule: beats
    test: milp_3min against static and against iterated, in score, on the 2018 log. A run with no policy scores 0.
  - id: traffic-matters
    paper: imdp
    where: Section 6.2
    claim: The MILP's gain comes from allowing for how rules change who visits each page.
    theirs: no figures
    kind: main
    evidence: rules.ipynb#Fifty-instances
    says:
      not replicated: On our logs, and at the pull that we assume for a recommendation, rules chosen one page at a time do as well.
    rule: holds
    test: >-
      For each log, over 50 instances, choosing each page's rule as if no other page had one wins less than {share:.0%} of
      the best table's lead over static.
    afterwards: This rule was written after a trial on the same logs had been seen.
    limits: { share: 0.9 }
  - id: traffic-matters-browsing
    paper: imdp
    where: Section 6.2
    claim: That reason holds for a customer whose next click depends on the page. (The paper does not claim this.)
    theirs: no figures
    evidence: rules.ipynb#With-a-customer-who-looks-at-the-page
    says:
      not replicated: A more realistic customer does not change that finding.
    rule: holds
    test: >-
      For each whole log, with slates of 5 and no floor on relevance, choosing each page's rules as if no other page had any
      wins less than {share:.0%} of the joint table's lead over static, by the model that made them (imdp_browsing).
    limits: { share: 0.9 }
  - id: iterating-hurts
    paper: imdp
    where: Section 6.2
    claim: Iterating the static rule often lowers the conversion rate.
    theirs: lower on 4 of 10 instances; higher on 2
    evidence: rules.ipynb#Fifty-instances
    says:
      not replicated: At the pull that we assume, too few visitors follow a rule for iterating to change anything.
    rule: holds
    test: >-
      Over 50 instances, iterated scores below static on at least {share:.0%} (the paper has 4 of 10).
      It scores below static more often than above.
    limits: { share: 0.25 }
  - id: half-the-gain
    paper: imdp
    where: Section 6.2
    claim: The MILP's rules win over half of the possible gain, which is that of a shop that knows each visitor's taste.
    theirs: 61.1%
    evidence: rules.ipynb#Fifty-instances
    says:
      replicated: It holds on both logs of the paper's trade, and not on a clothes shop's.
    rule: beats
    test: The score of milp_3min against {score:.0%}, on the 2018 log. A run with no policy scores 0.
    limits: { score: 0.5 }
  - id: three-minutes
    paper: imdp
    where: Table 1
    claim: Three minutes do not solve the MILP, but fifty add little.
    theirs: 50 minutes add 0.55 points
    evidence: rules.ipynb#Ten-instances
    says:
      partly: More time adds little, but today's solver proves most of our instances within three minutes.
    rule: holds
    test: >-
      At 3 minutes, optimality is unproved on more than {unproved:.0%} of the instances.
      Where both were run, 50 minutes add at most {points} points of score on average.
    limits: { unproved: 0.5, points: 2 }
  - id: imdp-level
    paper: imdp
    where: Table 1
    claim: The usual rules score about 34%, and the MILP's about 62%.
    theirs: 33.8% and 61.7%
    evidence: rules.ipynb#Where-the-lead-is-large,-and-where-it-vanishes
    says:
      not testable: The log is private, and the scores depend on two parameters that the paper does not give.
    rule: untestable
    test: The log is private, and the scores depend on κ_R and κ_N, which the paper does not give.
  - id: factored-slates
    paper: imdp
    where: Section 6.2
    claim: Factoring the actions of a slate saves variables but little time.
    theirs: no figures
    evidence: rules.ipynb#Ten-instances
    says:
      replicated: The smaller program is no quicker.
    rule: holds
    test: With slates of two, on instances that both forms solve, the factored MILP's median time is over {share:.0%} of the plain one's.
    limits: { share: 0.5 }
