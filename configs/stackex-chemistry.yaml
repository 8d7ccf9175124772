# The MCUL paper's protocol on stackex-chemistry: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: stackex-chemistry
datasets: [stackex-chemistry]
