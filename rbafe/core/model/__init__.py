"""What a model is made of: front end, network, linear probe, calibration and Scorer."""
