arms: 10
drift: 0.03
steps: 3000
