title: Where each encoding breaks under noise

dataset: {name: mnist, classes: [3, 6], first: 1000}
pca: {components: 4, fit_on: all_rows}
scaling: {name: minmax, fit_on: all_classes}
encoding:
  - {name: basis, features: 1, bits: 2}
  - rotation
  - amplitude
training: {optimizer: adam, loss: log, epochs: 5, learning_rate: 0.01, batch_size: 1}

scenario:
  - {name: ideal, splits: [test]}
  - {name: noisy, splits: [test]}
  - {name: noisy_dd, splits: [test]}
# The bare calibration, as in `mnist36`, so that each sweep adds one thing to it.
device:
  - {name: fake_torino, label: torino scaled, zz: true, detuning_khz: 0,
     noise_scale: [0, 1, 2, 4, 8, 16, 32, 64]}
  - {name: fake_torino, label: torino detuned, zz: true,
     detuning_khz: [0, 10, 20, 50, 100, 200, 400]}
  - {name: depolarizing, p: [0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2]}
  - {name: amplitude_damping, p: [0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2]}
shots: [10, 100, 1000, 10000]
seeds: 20
