# The MCUL paper's protocol on stackex-cs: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: stackex-cs
datasets: [stackex-cs]
