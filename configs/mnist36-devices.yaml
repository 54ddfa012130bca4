title: The study on four IBM devices, with and without dynamical decoupling
about: >-
  Torino is a Heron r1 and Boston a Heron r3. Brisbane and Kyiv are Eagle r3 chips, with strong
  static ZZ. Each chip is simulated twice: with typical values for the detuning and ZZ that its
  calibration does not state, and bare, without them. The seeds take turns on five layouts.

dataset: {name: mnist, classes: [3, 6], first: 1000}
pca: {components: 4, fit_on: all_rows}
scaling: {name: minmax, fit_on: all_classes}
encoding:
  - {name: basis, features: 1, bits: 2}
  - rotation
  - amplitude
training: {optimizer: adam, loss: log, epochs: 5, learning_rate: 0.01, batch_size: 1}

scenario: [ideal, noisy, noisy_dd]
device:
  - {name: fake_torino, layouts: 5}
  - {name: fake_torino, label: fake_torino bare, detuning_khz: 0, zz: true, layouts: 5}
  - {name: fake_brisbane, layouts: 5}
  - {name: fake_brisbane, label: fake_brisbane bare, detuning_khz: 0, zz: true, layouts: 5}
  - {name: fake_kyiv, layouts: 5}
  - {name: fake_kyiv, label: fake_kyiv bare, detuning_khz: 0, zz: true, layouts: 5}
  - {name: fake_boston, layouts: 5}
  - {name: fake_boston, label: fake_boston bare, detuning_khz: 0, zz: true, layouts: 5}
seeds: 20
