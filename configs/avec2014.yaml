# RBA-FE's Table I and section IV-B: BDI-II, averaged per speaker.
rbafe:
  extends: paper
  threshold: 0.8
  learning_rate: 0.0005
  speaker_mean: true
  pooling: mean
