# The MCUL paper's protocol on stackex-chess: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: stackex-chess
datasets: [stackex-chess]
