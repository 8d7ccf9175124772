# Fig. 7 of the MCUL paper: one parameter varies at a time, and the others keep their defaults.
extends: base.yaml
name: sweep
datasets: [stackex-cs]
protocol:
  missing_rates: [0.1]
methods: [mcul, chance]
tuning: {search: none}
sweep:
  mcul:
    lambda0: [0.01, 0.1, 1, 10, 100]
    lambda1: [1, 10, 100, 1000]
    lambda2: [0.1, 1, 10, 100]
    lambda3: [0.04, 0.2, 1, 5, 25, 125]
    lambda4: [0.01, 0.1, 1, 10]
    n_unobserved: [0, 5, 14, 28, 42, 56]   # how many labels the model looks for; 28 stay hidden throughout
  chance:
    n_unobserved: [5, 14, 28, 42, 56]
