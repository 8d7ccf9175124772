# The MCUL paper does not say which metric it tunes by. This is the study's first five folds at 10% missing, with
# ranking loss in place of average precision. Its best points lie further from the starts, so the budget is larger.
extends: paper.yaml
name: tuned-by-loss
protocol:
  repeats: 1
  missing_rates: [0.1]
methods: [mcul, br, ecc, mlknn, lsml, glocal]
tuning: {metric: ranking_loss, budget: 15}
