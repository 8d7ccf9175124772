# The MCUL paper's protocol on corel5k: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: corel5k
datasets: [corel5k]
