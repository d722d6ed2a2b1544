// Random numbers, and a network of one hidden layer with its optimisers. It is small enough to train in milliseconds.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { REPORTS = 20, HIDDEN = 32, MOST_IN = 8, MOST_OUT = 4, WEIGHTS = (MOST_IN + 1 + MOST_OUT) * HIDDEN + 8 };

typedef struct {
  uint64_t state;
} Rng;

static inline Rng seeded(uint64_t seed) {
  return (Rng){seed * 0x2545f4914f6cdd1d};
}

// This is SplitMix64 (Steele et al., 2014).
static inline uint64_t bits(Rng* rng) {
  uint64_t z = rng->state += 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

static inline float unit(Rng* rng) {
  return (bits(rng) >> 40) / 16777216.f;
}

static inline float between(Rng* rng, float low, float high) {
  return low + (high - low) * unit(rng);
}

static inline int below(Rng* rng, int n) {
  return (bits(rng) >> 32) * n >> 32;
}

static inline float normal(Rng* rng) {
  return sqrtf(-2 * logf(1 - unit(rng))) * cosf(6.2831853f * unit(rng));
}

static inline float clamp(float x, float low, float high) {
  return x < low ? low : x > high ? high : x;
}

typedef union {
  struct {
    float in[MOST_IN][HIDDEN], bias[HIDDEN], out[MOST_OUT][HIDDEN], out_bias[8];
  };

  float all[WEIGHTS];
} Weights;

typedef struct {
  int inputs, outputs;
  Weights w, gradient, mean, square;
  float hidden[HIDDEN], beta1_power, beta2_power;
} Net;

static void net_init(Net* net, int inputs, int outputs, float scale, float out_scale, Rng* rng) {
  *net = (Net){.inputs = inputs, .outputs = outputs, .beta1_power = 1, .beta2_power = 1};
  for (int h = 0; h < HIDDEN; h++) {
    for (int i = 0; i < inputs; i++) {
      net->w.in[i][h] = scale * normal(rng) / sqrtf(inputs);
    }
    for (int o = 0; o < outputs; o++) {
      net->w.out[o][h] = out_scale * normal(rng) / sqrtf(HIDDEN);
    }
    net->w.bias[h] = 0.3f * scale * normal(rng);
  }
}

static inline void forward(Net* restrict net, const float* restrict x, float* restrict y) {
  float sum[HIDDEN];
  for (int h = 0; h < HIDDEN; h++) {
    sum[h] = net->w.bias[h];
  }
  for (int i = 0; i < net->inputs; i++) {
    for (int h = 0; h < HIDDEN; h++) {
      sum[h] += x[i] * net->w.in[i][h];
    }
  }
  for (int h = 0; h < HIDDEN; h++) {
    net->hidden[h] = sum[h] > 0 ? sum[h] : 0;
  }
  for (int o = 0; o < net->outputs; o++) {
    float total = net->w.out_bias[o];
    for (int h = 0; h < HIDDEN; h++) {
      total += net->hidden[h] * net->w.out[o][h];
    }
    y[o] = total;
  }
}

// Adds the gradient for the input last passed to `forward`, given the loss's slope at each output.
static inline void backward(Net* restrict net, const float* restrict x, const float* restrict slope) {
  float back[HIDDEN] = {0};
  for (int o = 0; o < net->outputs; o++) {
    net->gradient.out_bias[o] += slope[o];
    for (int h = 0; h < HIDDEN; h++) {
      net->gradient.out[o][h] += slope[o] * net->hidden[h];
      back[h] += slope[o] * net->w.out[o][h];
    }
  }
  for (int h = 0; h < HIDDEN; h++) {
    back[h] = net->hidden[h] > 0 ? back[h] : 0;
    net->gradient.bias[h] += back[h];
  }
  for (int i = 0; i < net->inputs; i++) {
    for (int h = 0; h < HIDDEN; h++) {
      net->gradient.in[i][h] += x[i] * back[h];
    }
  }
}

// Weights are bounded, so that a diverged run gives bad numbers and never NaN.
static void adamw(Net* net, float rate, float beta1, float beta2, float decay, int batch) {
  net->beta1_power *= beta1;
  net->beta2_power *= beta2;
  float first = 1 / (1 - net->beta1_power), second = 1 / (1 - net->beta2_power);
  for (int k = 0; k < WEIGHTS; k++) {
    float g = net->gradient.all[k] / batch;
    float m = net->mean.all[k] = beta1 * net->mean.all[k] + (1 - beta1) * g;
    float v = net->square.all[k] = beta2 * net->square.all[k] + (1 - beta2) * g * g;
    net->w.all[k] =
        clamp(net->w.all[k] * (1 - rate * decay) - rate * m * first / sqrtf(v * second + 1e-12f), -100, 100);
    net->gradient.all[k] = 0;
  }
}

static void momentum_sgd(Net* net, float rate, float momentum, float decay, int batch) {
  for (int k = 0; k < WEIGHTS; k++) {
    float m = net->mean.all[k] = momentum * net->mean.all[k] + net->gradient.all[k] / batch + decay * net->w.all[k];
    net->w.all[k] = clamp(net->w.all[k] - rate * m, -100, 100);
    net->gradient.all[k] = 0;
  }
}

static inline int argmax(const float* y, int n) {
  int best = 0;
  for (int i = 1; i < n; i++) {
    best = y[i] > y[best] ? i : best;
  }
  return best;
}

// Turns logits into log-probabilities, and fills in the probabilities.
static inline void log_softmax(float* y, float* chance, int n) {
  float top = y[argmax(y, n)], total = 0;
  for (int i = 0; i < n; i++) {
    total += chance[i] = expf(fmaxf(y[i] - top, -30));
  }
  float shift = top + logf(total);
  for (int i = 0; i < n; i++) {
    chance[i] /= total;
    y[i] -= shift;
  }
}
