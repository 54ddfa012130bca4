title: Every encoding with the three quantum models, on the study's data

dataset: {name: mnist, classes: [3, 6], first: 1000}
pca: {components: 4, fit_on: all_rows}
scaling: {name: minmax, fit_on: all_classes}
encoding:
  - basis
  - rotation
  - amplitude
  - angle
  - z
  - zz
  - {name: zz, label: zz linear, entanglement: linear}
  - pauli
  - iqp
  - reupload
  - chebyshev
  - hybrid
model: [quclassi, vqc, qsvm]
tune: true
seeds: 3
