job: 0
optim:
  lr: 0.001
model:
  layers: [32]
data:
  split: train=1.0
