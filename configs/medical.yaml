# The MCUL paper's protocol on medical: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: medical
datasets: [medical]
