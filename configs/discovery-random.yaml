# Discovery when the hidden labels are drawn at random, once per repeat, and are not just the last ones.
extends: paper.yaml
name: discovery-random
protocol:
  hide: random
  missing_rates: [0.1]
methods: [mcul, discover, chance, supervised]
