title: The study on IBM hardware
about: >-
  Five seeds, on the 187 training images and 400 test images with 512 shots. Copies of each circuit
  share those shots across the chip, which brings the study within the free plan's ten minutes.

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
  - {name: ideal, samples: 400}
  - {name: noisy, samples: 400, copies: auto}
  - {name: noisy_dd, samples: 400, copies: auto}
  - {name: hardware, samples: 400, copies: auto}
  - {name: hardware_dd, samples: 400, copies: auto}
backend: least_busy
max_qpu_seconds: 600
shots: 512
seeds: 5
reference: published/mnist36.csv
