# RBA-FE as published, for any corpus. The paper gives no number of epochs or crops; docs/papers.md explains ours.
rbafe:
  window: 128
  segment: 32
  filters: 64
  bin_stride: 1
  augmentation: 0
  heads: 8
  attention_dropout: 0.75
  attention_residual: false
  units: 128
  lstm_dropout: 0.5
  threshold: 0.6
  target_rate: 0.6
  tau_mem: 10
  tau_adapt: 1000
  alpha: 0.6
  beta: 0.4
  linear_share: 0
  batch_size: 96
  learning_rate: 0.001
  decay: 1
  weight_decay: 0
  crops: 8
  epochs: 100
  patience: 20
  pooling: vote
  calibrate: false
