# RBA-FE's section IV-G1, with the 80/20 split made by speaker.
test_share: 0.2
rbafe:
  extends: paper
  crops: 1
