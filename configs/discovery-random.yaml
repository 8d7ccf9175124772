# Discovery when the hidden labels are not just the last ones: five 80/20 splits, each with its own random draw.
extends: paper.yaml
name: discovery-random
protocol:
  split: holdout
  repeats: 5
  hide: random
  missing_rates: [0.1]
methods: [mcul, discover, chance, supervised]
