# The protocol of Huang et al., "Discovering Latent Class Labels for Multi-Label Learning" (IJCAI 2020), whose
# Table 2 has figures to check BR and MLkNN against. The grids are those of the MCUL paper.
name: reference
datasets: [medical, corel16k001, corel5k, stackex-chemistry]
protocol: {split: holdout, repeats: 10, unobserved: 0.1, duplicates: independent}
methods:
  - {name: br, grid: {alpha: [0.01, 0.1, 1, 10, 100]}}
  - {name: br, label: br-1, grid: {}}  # alpha = 1
  - {name: mlknn, grid: {k: [7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17]}}
