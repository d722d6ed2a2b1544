// Reinforcement learners. Each trains for `steps` steps of `env`, which is a multiple of REPORTS, and fills `curve`
// with that many reports. `params` is in the order of the task's space in tasks.json.
#include <stdlib.h>

#include "ppo.h"

static inline void report_if_due(Player* player, int step, int steps, double* curve) {
  int interval = steps / REPORTS;
  if (step % interval == 0) {
    curve[step / interval - 1] = mean_return(player);
  }
}

// REINFORCE (Williams, 1992) as in examples/cartpole: a linear policy of two actions, scored by its last 100 episodes.
void reinforce(const Env* env, int steps, const double* params, uint64_t seed, double* curve) {
  float rate = params[0], gamma = params[1], w[4] = {0}, latest[100], reward, next[MOST_IN];
  static _Thread_local float slopes[16 * 500][4], returns[16 * 500];
  int batch = params[2], held = 0, begun = 0, episodes = 0;
  Rng rng = seeded(seed);
  Player player = {env};
  restart(&player, &rng);
  for (int step = 1; step <= steps; step++) {
    float logit = 0;
    for (int i = 0; i < 4; i++) {
      logit += w[i] * player.x[i];
    }
    float chance = 1 / (1 + expf(clamp(-logit, -30, 30)));
    int action = unit(&rng) < chance;
    for (int i = 0; i < 4; i++) {
      slopes[held][i] = (action - chance) * player.x[i];
    }
    held++;
    if (act(&player, action, &reward, next, &rng)) {
      latest[episodes++ % 100] = held - begun;
      for (int k = held - 1; k >= begun; k--) {
        returns[k] = 1 + (k + 1 < held ? gamma * returns[k + 1] : 0);
      }
      begun = held;
      if (episodes % batch == 0) {
        float mean = 0, square = 0;
        for (int k = 0; k < held; k++) {
          mean += returns[k] / held;
        }
        for (int k = 0; k < held; k++) {
          square += (returns[k] - mean) * (returns[k] - mean) / held;
        }
        for (int k = 0; k < held; k++) {
          for (int i = 0; i < 4; i++) {
            w[i] += rate * (returns[k] - mean) * slopes[k][i] / sqrtf(square + 1e-9f) / batch;
          }
        }
        held = begun = 0;
      }
    }
    if (step % (steps / REPORTS) == 0) {
      int n = episodes < 100 ? episodes : 100;
      double* mean = &curve[step / (steps / REPORTS) - 1];
      *mean = 0;
      for (int k = 0; k < n; k++) {
        *mean += latest[k] / n;
      }
    }
  }
}

void ppo(const Env* env, int steps, const double* params, uint64_t seed, double* curve) {
  static _Thread_local Ppo learner;
  ppo_begin(&learner, env, seed);
  for (int step = 1; step <= steps; step++) {
    ppo_step(&learner, params);
    report_if_due(&learner.player, step, steps, curve);
  }
}

// Deep Q-learning (Mnih et al., 2015), with a replay memory and a target network.
void dqn(const Env* env, int steps, const double* params, uint64_t seed, double* curve) {
  float rate = params[0], gamma = 1 - params[1], exploring = params[3], last_epsilon = params[4], y[MOST_OUT];
  int target_every = params[2], capacity = params[5], warm_up = params[6], actions = env->actions;

  struct {
    float x[MOST_IN], next[MOST_IN], reward;
    int action, end;
  } *memory = malloc(capacity * sizeof *memory), *s;

  Net net, target;
  Rng rng = seeded(seed);
  Player player = {env};
  restart(&player, &rng);
  net_init(&net, env->observations, actions, 1.4, 0.1, &rng);
  target = net;
  for (int step = 1; step <= steps; step++) {
    s = &memory[(step - 1) % capacity];
    memcpy(s->x, player.x, sizeof s->x);
    forward(&net, s->x, y);
    s->action =
        unit(&rng) < fmaxf(last_epsilon, 1 - step / (exploring * steps)) ? below(&rng, actions) : argmax(y, actions);
    s->end = act(&player, s->action, &s->reward, s->next, &rng);
    for (int k = 0; step > warm_up && step % 4 == 0 && k < 16; k++) {
      s = &memory[below(&rng, step < capacity ? step : capacity)];
      forward(&target, s->next, y);
      float wanted = s->reward + (s->end == TERMINAL ? 0 : gamma * y[argmax(y, actions)]), slope[MOST_OUT] = {0};
      forward(&net, s->x, y);
      slope[s->action] = clamp(y[s->action] - wanted, -1, 1);
      backward(&net, s->x, slope);
      if (k == 15) {
        adamw(&net, rate, 0.9, 0.999, 0, 16);
      }
    }
    if (step % target_every == 0) {
      target.w = net.w;
    }
    report_if_due(&player, step, steps, curve);
  }
  free(memory);
}

// Sarsa(lambda) over hashed tiles, with a trace of the last 24 steps.
void sarsa(const Env* env, int steps, const double* params, uint64_t seed, double* curve) {
  enum { TABLE = 1 << 14, TILINGS = 4, TRACE = 24 };

  float rate = params[0] / TILINGS, lambda = params[1], epsilon = params[2], gamma = 1 - params[3], tiles = params[4],
        start = params[5];
  float w[TABLE][MOST_OUT] = {0}, *trace[TRACE][TILINGS], next[MOST_IN], reward = 0;
  int traced = 0, end = GOES_ON;
  Rng rng = seeded(seed);
  Player player = {env};
  restart(&player, &rng);
  memcpy(next, player.x, sizeof next);
  for (int step = 1; step <= steps;) {
    float q[MOST_OUT] = {start, start, start, start}, *rows[TILINGS];
    for (int t = 0; t < TILINGS; t++) {
      uint32_t hash = t;
      for (int i = 0; i < env->observations; i++) {
        hash = (hash + (int)(next[i] * tiles / 2 + 64 + t * (2 * i + 1) / (float)TILINGS)) * 2654435761u;
      }
      rows[t] = w[hash >> 18];
      for (int a = 0; a < MOST_OUT; a++) {
        q[a] += rows[t][a];
      }
    }
    int action = unit(&rng) < epsilon ? below(&rng, env->actions) : argmax(q, env->actions);
    if (traced) {
      float error = reward + (end == TERMINAL ? 0 : gamma * q[action]) - start;
      for (int t = 0; t < TILINGS; t++) {
        error -= *trace[(traced - 1) % TRACE][t];
      }
      error = rate * clamp(error, -100, 100);
      for (int age = 1; age <= TRACE && age <= traced; age++, error *= gamma * lambda) {
        for (int t = 0; t < TILINGS; t++) {
          *trace[(traced - age) % TRACE][t] += error;
        }
      }
    }
    if (end) {
      traced = end = 0;
      memcpy(next, player.x, sizeof next);
      continue;
    }
    for (int t = 0; t < TILINGS; t++) {
      trace[traced % TRACE][t] = &rows[t][action];
    }
    traced++;
    end = act(&player, action, &reward, next, &rng);
    report_if_due(&player, step, steps, curve);
    step++;
  }
}
