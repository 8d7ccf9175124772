# Every method of paper.yaml, on the first five folds of its smallest dataset. `make reproduce` runs it.
extends: paper.yaml
name: small
datasets: [medical]
protocol: {repeats: 1}
