title: Where each encoding breaks under noise at its best, with equal features

dataset: {name: mnist, classes: [3, 6], train_size: 200, test_size: 500}
pca: {components: 4, signs: random}
scaling: shared
encoding: [basis, rotation, amplitude]
model: [{name: quclassi, overlap: inverse}, qsvm]
tune: true
baselines: [majority]

scenario:
  - {name: ideal, splits: [test]}
  - {name: noisy, splits: [test]}
device:
  - {name: fake_torino, label: torino scaled, noise_scale: [0, 1, 2, 4, 8, 16, 32, 64]}
  - {name: depolarizing, p: [0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2]}
shots: 10000
seeds: 10
