# PARTICLE on the folds of partial.yaml. It fits an SVM to each pair of labels, so YeastBP's 217 would take hours.
extends: partial.yaml
name: particle
datasets: [YeastCC, YeastMF, emotions, scene, yeast, medical, enron]
methods: [particle-vls, particle-map]
