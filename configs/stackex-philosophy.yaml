# The MCUL paper's protocol on stackex-philosophy: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: stackex-philosophy
datasets: [stackex-philosophy]
