"""What moved a prediction: found by taking parts away and scoring again."""
