//! Recognises the options by which DeepSpeed and Accelerate override a run's mask, so that all runs share some cards.

use crate::wire::{Hole, Text};

const OWN_CARDS: &str = "{tune.gpu}";

struct Launcher {
    /// As a program, or as the module after `python -m`.
    names: &'static [&'static str],
    /// Each option that overrides the mask, with the values for which it does not.
    options: &'static [(&'static str, &'static [&'static str])],
    advice: &'static str,
}

const LAUNCHERS: [Launcher; 2] = [
    Launcher {
        names: &["deepspeed", "ds", "deepspeed.launcher.runner"],
        options: &[
            ("--num_gpus", &["-1"]),
            ("--num_accelerators", &["-1"]),
            ("--num_nodes", &["-1", "1"]),
            ("--include", &[]),
            ("-i", &[]),
            ("--exclude", &[]),
            ("-e", &[]),
        ],
        advice: "leave that option out of `command`, and set `[resources] gpus_per_run`",
    },
    Launcher {
        names: &[
            "accelerate",
            "accelerate-launch",
            "accelerate.commands.launch",
        ],
        options: &[("--gpu_ids", &["all"]), ("--gpu-ids", &["all"])],
        advice: "write `--gpu_ids all` in `command`, and set `[resources] gpus_per_run`",
    },
];

pub fn mask_warning(argv: &[Text]) -> Option<String> {
    let filling = |hole| if hole == Hole::Gpu { OWN_CARDS } else { "…" }.to_owned();
    let argv: Vec<_> = argv.iter().map(|word| word.fill(&filling)).collect();
    // One argument may be a whole line of shell.
    let words = argv
        .iter()
        .flat_map(|argument| argument.split([' ', '\t', '\n', '=', '\'', '"']));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.iter().enumerate().find_map(|(place, word)| {
        let name = word.rsplit('/').next()?;
        let launcher = LAUNCHERS.iter().find(|launcher| launcher.names.contains(&name))?;
        // After a script's name, the word is one of that script's arguments.
        let command = words[..place].iter().rev().take_while(|word| !word.ends_with([';', '&', '|']));
        if command.into_iter().any(|word| word.ends_with(".py")) {
            return None;
        }
        let own = words[place + 1..].split(|word| word.ends_with(".py") || ["-m", "--module"].contains(word)).next()?;
        let (option, value) = own.iter().zip(own.iter().skip(1)).find(|(option, value)| {
            let harmless = launcher.options.iter().find(|(known, _)| known == *option).map(|(_, harmless)| harmless);
            harmless.is_some_and(|harmless| !harmless.contains(value) && !value.ends_with(OWN_CARDS))
        })?;
        let advice = launcher.advice;
        Some(format!(
            "`{name} {option} {value}` overrides CUDA_VISIBLE_DEVICES, so all runs use the same GPUs; {advice}"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Piece;

    fn warns(line: &str) -> bool {
        let as_words = mask_warning(&line.split(' ').map(Text::literal).collect::<Vec<_>>());
        assert_eq!(
            as_words,
            mask_warning(&["sh", "-c", line].map(Text::literal)),
            "{line}"
        );
        as_words.is_some()
    }

    #[test]
    fn only_a_launchers_own_options_that_override_the_mask_are_warned_of() {
        for line in [
            "deepspeed --num_gpus 2 train.py",
            "/env/bin/deepspeed --master_port 1 --include=localhost:0,1 train.py --lr 1",
            "python get.py && deepspeed -e localhost:3 train.py",
            "python -m deepspeed.launcher.runner --num_nodes=2 train.py",
            "accelerate launch --gpu_ids '0,1' train.py",
        ] {
            assert!(warns(line), "{line}");
        }
        for line in [
            "deepspeed train.py --num_gpus 2",
            "deepspeed --num_nodes 1 --module train --exclude bias",
            "python train.py --strategy deepspeed --num_gpus 2",
            "accelerate launch --gpu_ids all --num_processes 2 train.py",
            "accelerate launch train.py --gpu_ids 0",
        ] {
            assert!(!warns(line), "{line}");
        }
        let own_cards = Text(vec![
            Piece::Literal("--include=localhost:".into()),
            Piece::Hole(Hole::Gpu),
        ]);
        assert_eq!(
            mask_warning(&[
                Text::literal("deepspeed"),
                own_cards,
                Text::literal("train.py")
            ]),
            None
        );
    }
}
