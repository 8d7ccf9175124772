# Partial labels: methods train on candidates, some of them false, and are scored on the true labels.
extends: base.yaml
name: partial-rerun                # results/partial holds the published run
datasets:
  - YeastBP                        # these three bring their own candidates
  - YeastCC
  - YeastMF
  - emotions
  - scene
  - yeast
  - medical
  - enron
protocol:
  unobserved: 0
  false_labels: [1, 2, 3]          # added to each training row
methods:
  # Published for partial labels. PARTICLE is in particle.yaml
  - pml-cc
  - pml-ni
  - nlr
  - schirn
  - pml-ma
  # These take every candidate for a true label
  - br
  - class: kernel_ridge.py:KernelRidge
    label: kernel-ridge
    grid: {alpha: [0.1, 0.3, 1, 3, 10, 30], gamma: [0.3, 1, 3, 10]}
  - mlknn
  - logistic
  - stack
