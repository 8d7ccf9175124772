# The MCUL paper's protocol on corel16k002: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: corel16k002
datasets: [corel16k002]
