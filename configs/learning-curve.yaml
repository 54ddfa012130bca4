title: Accuracy against training size, on MNIST 3 vs 6

dataset: {name: mnist, classes: [3, 6], train_size: [10, 20, 50, 100, 200, 500, 1000]}
pca: {components: 4, signs: random}
encoding: [basis, rotation, amplitude, zz]
model: [quclassi, qsvm]
scenario: {name: ideal, splits: [test]}
seeds: 10
