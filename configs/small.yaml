# The protocol of paper.yaml, on small datasets and with five of its methods. `make reproduce` runs it.
extends: paper.yaml
name: small
datasets: [medical, stackex-chess, yeast, synthetic]
methods: [mcul, mcul-o, br, ecc, mlknn]
