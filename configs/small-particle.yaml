# PARTICLE on the first five folds of one small dataset. `make reproduce` runs it.
extends: particle.yaml
name: small-particle
datasets: [emotions]
protocol: {repeats: 1}
