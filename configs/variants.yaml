# What this project's choices change: the study's first five folds at 10% missing, with each choice made otherwise.
extends: paper.yaml
name: variants
protocol:
  repeats: 1
  missing_rates: [0.1]
methods:
  - {name: mcul, label: mcul-untuned, grid: {}}
  - {name: mcul, label: mcul-25, grid: {}, params: {max_iter: 25}}
  - {name: mcul, label: mcul-clip, grid: {}, params: {bounds: clip}}
  - {name: mlknn, label: mlknn-17, grid: {k: [7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17]}}  # the paper's grid
  - {name: discover, label: anchors, params: {companions: false}}                        # as `mlrun discover` runs
  - chance
  - supervised
