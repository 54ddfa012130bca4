title: How far the study rests on its optimiser, its seed and its PCA signs

dataset: {name: mnist, classes: [3, 6], first: 1000}
pca: {components: 4, fit_on: all_rows, signs: [fixed, random]}
scaling: {name: minmax, fit_on: all_classes}
encoding:
  - {name: basis, features: 1, bits: 2}
  - rotation
  - amplitude
training: {optimizer: [original, adam], loss: log, epochs: 5, learning_rate: 0.01, batch_size: 1}
seeds: 50
