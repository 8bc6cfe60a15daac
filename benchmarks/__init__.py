"""Speed, memory and calibration, measured by `python -m benchmarks`."""
