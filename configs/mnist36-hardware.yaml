title: The study on IBM hardware
about: One seed, the 187 training images and 512 shots, which fits the free plan's ten minutes.

dataset: {name: mnist, classes: [3, 6], first: 1000}
pca: {components: 4, fit_on: all_rows}
scaling: {name: minmax, fit_on: all_classes}
encoding:
  - {name: basis, features: 1, bits: 2}
  - rotation
  - amplitude
training: {optimizer: adam, loss: log, epochs: 5, learning_rate: 0.01, batch_size: 1}

# The noisy scenarios simulate the backend's own calibration, since no `device` is named.
scenario:
  - ideal
  - noisy
  - noisy_dd
  - {name: hardware, splits: [train]}
  - {name: hardware_dd, splits: [train]}
backend: least_busy
max_qpu_seconds: 600
shots: 512
seeds: 1
reference: published/mnist36.csv
