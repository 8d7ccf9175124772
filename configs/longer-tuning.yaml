# Whether the tuning budget decides a verdict: the study's first five folds at 10% missing, with 15 fits to spend.
# By default these datasets get 3.2 to 10. Medical gets over 90, and so is left out.
extends: paper.yaml
name: longer-tuning
datasets:
  - bibtex
  - corel5k
  - corel16k001
  - corel16k002
  - stackex-chemistry
  - stackex-chess
  - stackex-cooking
  - stackex-cs
  - stackex-philosophy
protocol:
  repeats: 1
  missing_rates: [0.1]
methods: [mcul, br, lsml, glocal]
tuning: {budget: 15}
