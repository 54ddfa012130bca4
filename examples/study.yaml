dataset: {path: penguins.csv, label: sex, drop: [year], folds: 5}
qubits: 4
encoding: [rotation, amplitude, {name: zz, reps: 1}]
model: qsvm
tune: true
scenario: [ideal, noisy]
device: fake_torino
seeds: 5
