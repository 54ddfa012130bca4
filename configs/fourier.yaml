title: r repetitions of a rotation fit a Fourier series of degree r, and no higher
about: >-
  Schuld, Sweke and Meyer (arXiv:2008.08605) show that a circuit which uploads a feature r times is a
  Fourier series of degree r in it. Here one qubit learns series whose d terms are equally strong, so
  the best R² on new rows is 1 if r is at least d, and else about r / d.

dataset: {name: fourier, degree: [1, 2, 3, 4]}
# The feature runs from 0 to 1, and each rotation by 2π times it.
scaling: none
encoding: {name: angle, scale: 2}
model: {name: vqc, reupload: true, reps: [1, 2, 3, 4]}
training: {epochs: 60, learning_rate: 0.1}
baselines: false
seeds: 5
