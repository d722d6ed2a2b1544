// Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation.
#pragma once
#include "control.h"

typedef struct {
  float x[MOST_IN], log_chance, value, error, advantage;
  int action, end;
} Transition;

// All that the learner needs to go on, so that its bytes are a checkpoint.
typedef struct {
  Net actor, critic;
  Rng rng;
  Player player;
  int held;
  Transition rollout_steps[1024];
} Ppo;

static void ppo_begin(Ppo* ppo, const Env* env, uint64_t seed) {
  ppo->rng = seeded(seed);
  ppo->player = (Player){env};
  ppo->held = 0;
  restart(&ppo->player, &ppo->rng);
  net_init(&ppo->actor, env->observations, env->actions, 1.4, 0.01, &ppo->rng);
  net_init(&ppo->critic, env->observations, 1, 1.4, 0.1, &ppo->rng);
}

// Takes one step of the environment, and learns if that fills the rollout.
static inline void ppo_step(Ppo* ppo, const double* params) {
  float actor_rate = params[0], critic_rate = params[1], gamma = 1 - params[2], lambda = params[3], clip = params[4],
        entropy_bonus = params[5];
  int rollout = params[6], epochs = params[7], actions = ppo->player.env->actions;
  float y[MOST_OUT], chance[MOST_OUT], next[MOST_IN], reward, value;
  Transition *rollout_steps = ppo->rollout_steps, *s;

  s = &rollout_steps[ppo->held++];
  memcpy(s->x, ppo->player.x, sizeof s->x);
  forward(&ppo->actor, s->x, y);
  log_softmax(y, chance, actions);
  forward(&ppo->critic, s->x, &s->value);
  float draw = unit(&ppo->rng);
  for (s->action = 0; s->action < actions - 1 && (draw -= chance[s->action]) > 0;) {
    s->action++;
  }
  s->log_chance = y[s->action];
  s->end = act(&ppo->player, s->action, &reward, next, &ppo->rng);
  forward(&ppo->critic, next, &value);
  s->error = reward + (s->end == TERMINAL ? 0 : gamma * value) - s->value;
  int held = ppo->held;
  if (held < rollout) {
    return;
  }
  float carried = 0, mean = 0, square = 0;
  for (s = rollout_steps + held; s-- > rollout_steps;) {
    carried = s->advantage = s->error + (s->end ? 0 : gamma * lambda * carried);
    mean += carried / held;
  }
  for (s = rollout_steps; s < rollout_steps + held; s++) {
    square += (s->advantage - mean) * (s->advantage - mean) / held;
  }
  for (int k = 1; k <= epochs * held; k++) {
    s = &rollout_steps[below(&ppo->rng, held)];
    forward(&ppo->actor, s->x, y);
    log_softmax(y, chance, actions);
    float advantage = (s->advantage - mean) / sqrtf(square + 1e-10f),
          ratio = expf(fminf(y[s->action] - s->log_chance, 5));
    float pull = (advantage > 0 ? ratio < 1 + clip : ratio > 1 - clip) ? ratio * advantage : 0, entropy = 0,
          slope[MOST_OUT];
    for (int a = 0; a < actions; a++) {
      entropy -= chance[a] * y[a];
    }
    for (int a = 0; a < actions; a++) {
      slope[a] = pull * (chance[a] - (a == s->action)) + entropy_bonus * chance[a] * (y[a] + entropy);
    }
    backward(&ppo->actor, s->x, slope);
    forward(&ppo->critic, s->x, &value);
    value -= s->value + s->advantage;
    backward(&ppo->critic, s->x, &value);
    if (k % 32 == 0) {
      adamw(&ppo->actor, actor_rate, 0.9, 0.999, 0, 32);
      adamw(&ppo->critic, critic_rate, 0.9, 0.999, 0, 32);
    }
  }
  ppo->held = 0;
}
