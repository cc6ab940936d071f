"""When two ways of scoring agree. Rounding can flip a hard spike now and then, so not every answer need be close."""

CLOSE, CLOSE_SHARE, FARTHEST = 1e-3, 0.95, 0.02
