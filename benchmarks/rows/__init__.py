"""Each module is a row, found by its name: `measure(bench)` yields its lines, and `THREADS` may limit both sides."""
