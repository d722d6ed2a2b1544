defaults: [{override hydra/sweeper: optuna}, {override hydra/sweeper/sampler: random}]
hydra:
  sweeper:
    direction: [maximize]
    n_trials: 5
    sampler: {seed: 1}
    params:
      a.b: tag(log, interval(1e-4, 1))
      +c: range(1, stop=9, step=0.5)
      d: choice(x, 'y z', null, [1])
      e: {type: int, low: 1, high: 9, step: 2}
