title: The study on four IBM devices, with and without dynamical decoupling
about: >-
  Torino is a Heron r1 and Boston a Heron r3. Brisbane and Kyiv are Eagle r3 chips, with strong
  static ZZ.

dataset: {name: mnist, classes: [3, 6], first: 1000}
pca: {components: 4, fit_on: all_rows}
scaling: {name: minmax, fit_on: all_classes}
encoding:
  - {name: basis, features: 1, bits: 2}
  - rotation
  - amplitude
training: {optimizer: adam, loss: log, epochs: 5, learning_rate: 0.01, batch_size: 1}

scenario: [ideal, noisy, noisy_dd]
device: [fake_torino, fake_brisbane, fake_kyiv, fake_boston]
seeds: 20
