"""Where a circuit runs: ideally, on a simulated device, or at IBM."""
