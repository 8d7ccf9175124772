# The protocol of the MCUL paper, which the other configs extend. It names no dataset, so it does not run alone.
protocol:
  split: kfold
  repeats: 3
  folds: 5
  seed: 0
  unobserved: 0.1                  # the last tenth of the labels is hidden from every method
  hide: last
  missing_rates: [0.1, 0.15, 0.2]  # the share of training positives that is cleared
  scaling: auto
  duplicates: independent          # as in the papers, equal rows may fall on both sides of a fold
methods: [mcul, mcul-o, pml-cc, br, ecc, mlknn, lsml, glocal]
tuning: {search: auto, metric: average_precision, folds: 5}
