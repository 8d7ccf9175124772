# `stack` beside methods from outside the field, on the study's first five folds at 10% missing.
# LibMultiLabel needs the `rivals` extra.
extends: paper.yaml
name: rivals
protocol:
  repeats: 1
  missing_rates: [0.1]
methods:
  - stack
  - logistic
  - {class: rivals.py:Forest, label: forest}  # it tunes itself, on its out-of-bag rows
  - {class: rivals.py:LibMultiLabel, label: libmultilabel, grid: {C: [0.01, 0.03, 0.1, 0.3, 1]}}
