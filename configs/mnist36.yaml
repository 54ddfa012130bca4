title: Basis, rotation and amplitude encoding on MNIST 3 vs 6
about: >-
  A reproduction of Munikote, Comparing Quantum Encoding Techniques (arXiv:2410.09121). It keeps the
  paper's loss (−log F), rate and epochs, but trains with Adam: the original update has not converged
  after five epochs for most seeds.

# As in QuClassi's example program: PCA sees all 60,000 training images, scaling sees the first
# 1,000, and the threes and sixes among those 1,000 train the model.
dataset: {name: mnist, classes: [3, 6], first: 1000}
pca: {components: 4, fit_on: all_rows}
scaling: {name: minmax, fit_on: all_classes}

# The paper does not give its basis encoding; two bits of the first component is an inference.
encoding:
  - {name: basis, features: 1, bits: 2}
  - rotation
  - amplitude
model: {name: quclassi, style: dual, overlap: swap}
training: {optimizer: adam, loss: log, epochs: 5, learning_rate: 0.01, batch_size: 1}

scenario: [ideal, noisy, noisy_dd]
# As in the paper, the noise is only what the calibration states: no detuning, and its ZZ of zero.
device: {name: fake_torino, detuning_khz: 0, zz: true}
shots: 10000
seeds: 20
reference: published/mnist36.csv
