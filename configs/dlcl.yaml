# The study of Huang, Xu, Wang, Feng and Yamanishi, "Discovering Latent Class Labels for Multi-Label Learning"
# (IJCAI 2020): 12 datasets x 2 shares of hidden labels x 10 splits. Its figures follow the `huang` convention.
name: dlcl
datasets:
  - arts
  - bibtex
  - corel5k
  - corel16k001
  - corel16k002
  - education
  - medical
  - rcv1-subset1
  - stackex-chemistry
  - stackex-cooking
  - stackex-cs
  - stackex-philosophy
protocol:
  split: holdout                   # 80/20
  repeats: 10
  duplicates: independent          # as in the paper, copies of a row may fall on both sides
  unobserved: 0.1
  hide: last
  scaling: unit-rows
sweep:
  protocol: {unobserved: [0.3]}
methods:
  # The paper's. Its formulas for LLSF and DLCL have no intercept
  - br
  - mlknn
  - {name: llsf, params: {fit_intercept: false}}
  - {name: dlcl, params: {fit_intercept: false}}
  # Beyond the paper
  - mcul
  - discover
  - stack
  - chance
  - supervised
