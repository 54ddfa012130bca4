title: All ten digits, from 16 principal components on up to 8 qubits

dataset: {name: mnist, train_size: 1000, test_size: 1000}
pca: {components: 16, signs: random}
encoding:
  - {name: basis, features: 8}
  - rotation
  - amplitude
  - name: hybrid
    blocks: [{encoding: rotation, features: 8}, {encoding: amplitude}]
model: [quclassi, vqc, qsvm]
tune: true
seeds: 3
