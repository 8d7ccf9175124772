# The MCUL paper's protocol on stackex-cooking: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: stackex-cooking
datasets: [stackex-cooking]
