// Control tasks with a few discrete actions. Observations lie roughly in -1..1.
#pragma once
#include "net.h"

typedef struct {
  int observations, actions, limit;
  // This brings a return near 1 for the learners. Reports are not scaled.
  float reward_scale;
  void (*reset)(float* state, Rng* rng);
  // It returns whether the episode is over.
  int (*step)(float* state, int action, float* reward);
  void (*observe)(const float* state, float* x);
} Env;

typedef struct {
  const Env* env;
  float state[8], x[MOST_IN], total, sum, latest;
  int length, episodes;
} Player;

static void restart(Player* player, Rng* rng) {
  player->env->reset(player->state, rng);
  player->env->observe(player->state, player->x);
  player->total = player->length = 0;
}

enum { GOES_ON, TERMINAL, CUT_OFF };

// Takes one step. `next` gets the observation that followed, before any restart.
static inline int act(Player* player, int action, float* reward, float* next, Rng* rng) {
  int end = player->env->step(player->state, action, reward) ? TERMINAL
            : ++player->length >= player->env->limit         ? CUT_OFF
                                                             : GOES_ON;
  player->env->observe(player->state, player->x);
  memcpy(next, player->x, sizeof player->x);
  player->total += *reward;
  *reward *= player->env->reward_scale;
  if (end) {
    player->sum += player->total;
    player->episodes++;
    restart(player, rng);
  }
  return end;
}

// The mean return of the episodes since the last report.
static float mean_return(Player* player) {
  if (player->episodes) {
    player->latest = player->sum / player->episodes;
  }
  player->sum = player->episodes = 0;
  return player->latest;
}

static void cartpole_reset(float* s, Rng* rng) {
  for (int i = 0; i < 4; i++) {
    s[i] = between(rng, -0.05, 0.05);
  }
}

static int cartpole_step(float* s, int action, float* reward) {
  // The pole never leans far, so two terms of each series are enough.
  float sin = s[2] - s[2] * s[2] * s[2] / 6, cos = 1 - s[2] * s[2] / 2;
  float thrust = ((action ? 10 : -10) + 0.05f * s[3] * s[3] * sin) / 1.1f;
  float turning = (9.8f * sin - cos * thrust) / (0.5f * (4.f / 3 - 0.1f * cos * cos / 1.1f));
  s[0] += 0.02f * s[1];
  s[1] += 0.02f * (thrust - 0.05f * turning * cos / 1.1f);
  s[2] += 0.02f * s[3];
  s[3] += 0.02f * turning;
  *reward = 1;
  return fabsf(s[0]) > 2.4f || fabsf(s[2]) > 0.20944f;
}

static void cartpole_observe(const float* s, float* x) {
  x[0] = s[0];
  x[1] = s[1];
  x[2] = 10 * s[2];
  x[3] = s[3];
}

const Env cartpole = {4, 2, 500, 0.05, cartpole_reset, cartpole_step, cartpole_observe};

static void mountain_reset(float* s, Rng* rng) {
  s[0] = between(rng, -0.6, -0.4);
  s[1] = 0;
}

static int mountain_step(float* s, int action, float* reward) {
  s[1] = clamp(s[1] + 0.001f * (action - 1) - 0.0025f * cosf(3 * s[0]), -0.07, 0.07);
  s[0] += s[1];
  if (s[0] < -1.2f) {
    s[0] = -1.2f;
    s[1] = 0;
  }
  *reward = -1;
  return s[0] >= 0.5f;
}

static void mountain_observe(const float* s, float* x) {
  x[0] = (s[0] + 0.3f) / 0.9f;
  x[1] = s[1] / 0.07f;
}

const Env mountain_car = {2, 3, 400, 0.02, mountain_reset, mountain_step, mountain_observe};

static void pendulum_reset(float* s, Rng* rng) {
  s[0] = between(rng, -M_PI, M_PI);
  s[1] = between(rng, -1, 1);
}

static int pendulum_step(float* s, int action, float* reward) {
  *reward = -(s[0] * s[0] + 0.1f * s[1] * s[1]);
  s[1] = clamp(s[1] + 0.05f * (15 * sinf(s[0]) + 6 * (action - 1)), -8, 8);
  s[0] += 0.05f * s[1];
  s[0] -= s[0] > M_PI ? 2 * M_PI : s[0] < -M_PI ? -2 * M_PI : 0;
  return 0;
}

static void pendulum_observe(const float* s, float* x) {
  x[0] = cosf(s[0]);
  x[1] = sinf(s[0]);
  x[2] = s[1] / 4;
}

const Env pendulum = {3, 3, 100, 0.02, pendulum_reset, pendulum_step, pendulum_observe};
