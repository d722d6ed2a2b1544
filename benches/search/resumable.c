// The PPO learner as a program that goes on from the checkpoint in a folder.
//   resumable train PROBLEM FOLDER SEED LENGTH STOP VALUE...   prints REPORTS reports over LENGTH steps, up to STOP
//   resumable judge PROBLEM FOLDER                             prints the saved policy's mean return on fresh episodes
#include <stdio.h>
#include <stdlib.h>

#include "learners/ppo.h"

enum { VALUES = 8, JUDGED_EPISODES = 100 };

static struct {
  int step;
  Ppo learner;
} saved;

static double fresh_return(Ppo* ppo, const Env* env) {
  // With a rollout that is emptied at each step, the learner only acts.
  const double only_acting[VALUES] = {[6] = 2};
  ppo->rng = seeded(1ull << 40);
  ppo->player = (Player){env};
  restart(&ppo->player, &ppo->rng);
  while (ppo->player.episodes < JUDGED_EPISODES) {
    ppo->held = 0;
    ppo_step(ppo, only_acting);
  }
  return mean_return(&ppo->player);
}

int main(int argc, char** argv) {
  const Env* env = strcmp(argv[2], "cartpole") ? &pendulum : &cartpole;
  char path[4096];
  snprintf(path, sizeof path, "%s/model", argv[3]);
  FILE* file = fopen(path, "r");
  int is_loaded = file && fread(&saved, sizeof saved, 1, file);
  if (!strcmp(argv[1], "judge")) {
    return !is_loaded || printf("%f\n", fresh_return(&saved.learner, env)) < 0;
  }

  int length = atoi(argv[5]), stop = atoi(argv[6]);
  double values[VALUES];
  for (int i = 0; i < VALUES; i++) {
    values[i] = atof(argv[7 + i]);
  }
  if (!is_loaded) {
    ppo_begin(&saved.learner, env, atoll(argv[4]));
  }
  saved.learner.player.env = env;
  while (saved.step < stop) {
    ppo_step(&saved.learner, values);
    if (++saved.step % (length / REPORTS) == 0) {
      printf("step %d return %f\n", saved.step, mean_return(&saved.learner.player));
    }
  }
  file = fopen(path, "w");
  return !file || !fwrite(&saved, sizeof saved, 1, file) || fclose(file);
}
