arms: 10
drift: 0.0
steps: 3000
