// A classifier on made-up data, reporting minus its validation loss. Its learning rate warms up and then decays, so the
// settings that end best are often behind early on, as in real deep learning.
#include "net.h"

typedef struct {
  int seed, examples;
  float wrong_labels;
  int adam;
} Dataset;

const Dataset clean_adamw = {1, 4096, 0.0, 1}, small_noisy_adamw = {2, 512, 0.15, 1}, medium_sgd = {3, 1024, 0.05, 0};

enum { VALIDATION = 512, CLASSES = 4 };

static _Thread_local struct {
  float x[MOST_IN];
  int label;
} data[VALIDATION + 4096];

static _Thread_local const Dataset* loaded;

static void load(const Dataset* set) {
  Rng rng = {set->seed};
  Net teacher;
  net_init(&teacher, MOST_IN, CLASSES, 1.5, 1, &rng);
  float y[MOST_OUT], centre[MOST_OUT] = {0};
  for (int k = 0; k < VALIDATION + set->examples; k++) {
    for (int i = 0; i < MOST_IN; i++) {
      data[k].x[i] = normal(&rng);
    }
    forward(&teacher, data[k].x, y);
    for (int c = 0; c < CLASSES; c++) {
      centre[c] += y[c] / (VALIDATION + set->examples);
    }
  }
  for (int k = 0; k < VALIDATION + set->examples; k++) {
    forward(&teacher, data[k].x, y);
    for (int c = 0; c < CLASSES; c++) {
      y[c] -= centre[c];
    }
    data[k].label = k >= VALIDATION && unit(&rng) < set->wrong_labels ? below(&rng, CLASSES) : argmax(y, CLASSES);
  }
  loaded = set;
}

// The arguments are those of the learners in rl.c, and a step is one example.
void classifier(const Dataset* set, int steps, const double* params, uint64_t seed, double* curve) {
  float rate = params[0], decay = params[1], beta1 = 1 - params[2], warm_up = params[3], init = params[5],
        jitter = params[6];
  int batch = params[4];
  if (loaded != set) {
    load(set);
  }
  Rng rng = seeded(seed);
  Net net;
  net_init(&net, MOST_IN, CLASSES, init, init, &rng);
  float x[MOST_IN], y[MOST_OUT], chance[MOST_OUT];
  for (int step = 1; step <= steps; step++) {
    int k = VALIDATION + below(&rng, set->examples);
    uint64_t signs = bits(&rng);
    for (int i = 0; i < MOST_IN; i++) {
      x[i] = data[k].x[i] + (signs >> i & 1 ? jitter : -jitter);
    }
    forward(&net, x, y);
    log_softmax(y, chance, CLASSES);
    chance[data[k].label] -= 1;
    backward(&net, x, chance);
    if (step % batch == 0) {
      float done = (float)step / steps,
            now = rate * fminf(done / (warm_up + 1e-6f), 1) * (1 + cosf(3.14159f * done)) / 2;
      if (set->adam) {
        adamw(&net, now, beta1, 0.99, decay, batch);
      } else {
        momentum_sgd(&net, now, beta1, decay, batch);
      }
    }
    if (step % (steps / REPORTS)) {
      continue;
    }
    double loss = 0;
    for (k = 0; k < VALIDATION; k++) {
      forward(&net, data[k].x, y);
      log_softmax(y, chance, CLASSES);
      loss -= y[data[k].label] / VALIDATION;
    }
    curve[step / (steps / REPORTS) - 1] = -fmin(loss, 10);
  }
}
