# The MCUL paper's protocol on bibtex: 3 missing rates x 15 folds, tuned.
extends: base.yaml
name: bibtex
datasets: [bibtex]
