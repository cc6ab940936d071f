# The dementia paper's protocol (section 5.2) with its best model on ADReSS. Its other settings are the defaults.
dementia:
  validation_share: 0.35
  repeats: 5
  calibrate: false
  balance_classes: false
