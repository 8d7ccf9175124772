# A config to start from. As it stands it runs offline, with no extra installed.
name: starter                      # results go to results/starter
datasets:
  - synthetic                      # generated data; `mlrun datasets list` names the real ones
  # - {path: data/mine.arff, labels: data/mine.xml}
  # - {path: data/posts.csv, text: body, tags: tags}
protocol:
  repeats: 1
  folds: 5
  unobserved: 10%                  # of the labels are hidden from every method
  missing_rates: [10%]             # of the training positives are cleared; each rate is a condition
methods:                           # `mlrun methods` lists them with their parameters
  - stack                          # this project's own, and its best
  - mcul
  - br
  - ecc
  - {name: mlknn, params: {k: 10}} # params are fixed; the rest of a method's grid is tuned
  - chance                         # two controls that show what the discovery metrics are worth
  - supervised
  # - {class: sklearn.ensemble.RandomForestClassifier, label: forest}
tuning:
  search: auto                     # or grid, or none
  metric: average_precision
