# A first look: real yeast data (from the `demo` extra) and the generated set.
extends: base.yaml
name: demo
datasets: [yeast, synthetic]
protocol:
  repeats: 1
  duplicates: together
  missing_rates: [0.1]
methods: [stack, mcul, mcul-o, pml-cc, br, ecc, mlknn, lsml, glocal, discover, chance, supervised]
