# The standard train and test parts of two benchmarks of extreme classification, with clean labels, so that the
# precision at 1, 3 and 5 can be set beside published figures. napkinXC needs the `rivals` extra.
name: standard-splits
datasets: [bibtex-standard, delicious]
protocol:
  split: given
methods:
  - stack
  - logistic
  - {class: rivals.py:NapkinXC, label: napkinxc, grid: {C: [0.03, 0.1, 0.25, 1, 4, 16], loss: [squaredHinge, log]}}
metrics: [p_at_1, p_at_3, p_at_5]
tuning: {metric: p_at_3}
