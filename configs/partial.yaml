# Partial labels: methods train on candidates, some of them false, and are scored on the true labels.
extends: base.yaml
name: partial-rerun                # results/partial holds the published run
datasets:
  # These three bring their own candidates. With 6,139 features PML-NI is slow, so it keeps its default.
  - {name: YeastBP, params: {pml-ni: {lambda0: 10.0}}}
  - {name: YeastCC, params: {pml-ni: {lambda0: 10.0}}}
  - {name: YeastMF, params: {pml-ni: {lambda0: 10.0}}}
  - emotions
  - scene
  - yeast
  - medical
  - enron
protocol:
  unobserved: 0
  false_labels: [1, 2, 3]          # added to each training row
methods: [pml-cc, pml-ni, br, mlknn]
