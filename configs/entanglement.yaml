title: Do separate objectives keep more CNOTs, and does the data predict how many?
about: The two claims of Wang (arXiv:2309.03307), put to the test. Run it with qenc search.

dataset:
  - {name: iris}
  - {name: wine}
  - {name: breast_cancer, train_size: 200}
  - {name: moons, rows: 300}
  - {name: circles, rows: 300}
  - {name: ad_hoc, features: 3, rows: 300}
  - {name: digits, label: digits 3 vs 8, classes: [3, 8], train_size: 200}
  - {name: digits, label: digits 1 7 9, classes: [1, 7, 9], train_size: 200}
  - {name: mnist, label: mnist 4 vs 9, classes: [4, 9], train_size: 200}
  - {name: mnist, label: mnist 3 vs 5, classes: [3, 5], train_size: 200}
search: {objectives: [separate, weighted], population: 60, generations: 30}
seeds: 3
