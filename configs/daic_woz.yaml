# RBA-FE's section IV-G2, on the official partitions.
rbafe:
  extends: paper
  crops: 16
