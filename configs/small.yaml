# The protocol and methods of paper.yaml on small datasets. `make reproduce` runs it.
extends: paper.yaml
name: small
datasets: [medical, stackex-chess, yeast, synthetic]
