title: From 4 to 100 qubits
about: >-
  One qubit a feature. At full bandwidth the fidelity kernel concentrates near zero as qubits are
  added, and a smaller bandwidth restores it. The sweep of shots shows how many it then needs, and
  the noisy scenario where a chip ends it while the projected kernel lasts. qenc analyze on this
  config gives the kernels' alignment and the shots that resolve them.

dataset: {name: mnist, classes: [4, 9], train_size: 120, test_size: 100}
pca: [4, 12, 30, 60, 100]
encoding: {name: zz, entanglement: pairwise, reps: 1, scale: [0.1, 1]}
model:
  - {name: qsvm, label: fidelity}
  - {name: qsvm, label: projected, kernel: projected}
tune: {C: [1, 10, 100, 1000]}

scenario:
  - {name: ideal, splits: [test], shots: [100, 10000, exact]}
  - {name: noisy, splits: [test], seeds: 1}
device: fake_fez
shots: 10000
seeds: 3
