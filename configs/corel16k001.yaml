# The MCUL paper's protocol on corel16k001: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: corel16k001
datasets: [corel16k001]
