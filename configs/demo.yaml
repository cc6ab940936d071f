# Synthetic voices, and just enough training to show that everything runs.
rbafe:
  epochs: 12
