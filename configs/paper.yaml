# The whole MCUL study: 10 datasets x 3 missing rates x 15 folds. It takes hours, and resumes where it stopped.
extends: base.yaml
name: paper-rerun                  # results/paper holds the published run
datasets:
  - bibtex
  - corel5k
  - corel16k001
  - corel16k002
  - medical
  - stackex-chemistry
  - stackex-chess
  - stackex-cooking
  - stackex-cs
  - stackex-philosophy
methods:
  # The paper's nine
  - mcul
  - mcul-o
  - br
  - ecc
  - mlknn
  - lsml
  - lsml-u
  - glocal
  - glocal-u
  # Beyond the paper: no verdict on its claims counts these
  - stack
  - logistic
  - dlcl
  # This project's discoverer, and the two controls that frame every discovery metric
  - discover
  - chance
  - supervised
