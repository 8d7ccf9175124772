datasets: [{path: questions.csv, labels: "tag_*"}]
protocol: {split: holdout, repeats: 1, missing_rates: [10%]}
methods: [br, {name: mlknn, params: {k: 3}}, centroid.py:Centroid]
metrics: [{function: measures.py:spread, better: lower}]
tuning: none
save_scores: true
