title: A quantum convolutional network on 8 qubits, for the digits 0 and 1

dataset: {name: mnist, classes: [0, 1], train_size: 500}
qubits: 8
encoding:
  - angle
  - {name: amplitude, center: true, constant: 1}
model: qcnn
training: {epochs: 10}
seeds: 3
