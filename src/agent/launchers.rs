//! Recognises the options by which DeepSpeed and Accelerate override a run's mask, so that all runs share some cards.

use crate::wire::{Hole, Text};

const OWN_CARDS: &str = "{tune.gpu}";
const OWN_PORT: &str = "{tune.port}";

struct Launcher {
    /// As a program, or as the module after `python -m`.
    names: &'static [&'static str],
    /// Each option that overrides the mask, with the values for which it does not.
    options: &'static [(&'static str, &'static [&'static str])],
    /// What takes the place of such an option.
    replacement: &'static [&'static str],
    /// Runs that share a host need ports of their own.
    port_option: &'static str,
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
        replacement: &[],
        port_option: "--master_port",
    },
    Launcher {
        names: &[
            "accelerate",
            "accelerate-launch",
            "accelerate.commands.launch",
        ],
        options: &[("--gpu_ids", &["all"]), ("--gpu-ids", &["all"])],
        replacement: &["--gpu_ids", "all"],
        port_option: "--main_process_port",
    },
];

/// Why the command would not keep to the cards that it is given, with the line to use instead.
pub fn refusal(argv: &[Text]) -> Option<String> {
    let filling = |hole| match hole {
        Hole::Gpu => OWN_CARDS.to_owned(),
        Hole::Port => OWN_PORT.to_owned(),
        _ => "…".to_owned(),
    };
    let argv: Vec<_> = argv.iter().map(|word| word.fill(&filling)).collect();
    // One argument may be a whole line of shell.
    let words: Vec<&str> = argv
        .iter()
        .flat_map(|argument| argument.split([' ', '\t', '\n', '=', '\'', '"']))
        .filter(|word| !word.is_empty())
        .collect();
    for command in words.split_inclusive(|word| word.ends_with([';', '&', '|'])) {
        // After a script's name, the words are that script's arguments.
        let before_script = command.iter().take_while(|word| !word.ends_with(".py"));
        for (place, word) in before_script.enumerate() {
            let name = word.rsplit('/').next().unwrap_or(word);
            let launcher = LAUNCHERS.iter().find(|known| known.names.contains(&name));
            if let Some(launcher) = launcher
                && let Some(refusal) = launcher.refusal(name, &command[place + 1..])
            {
                return Some(refusal);
            }
        }
    }
    None
}

impl Launcher {
    fn overrides_mask(&self, option: &str, value: &str) -> bool {
        self.options.iter().any(|(known, harmless)| {
            *known == option && !harmless.contains(&value) && !value.ends_with(OWN_CARDS)
        })
    }

    fn refusal(&self, name: &str, arguments: &[&str]) -> Option<String> {
        let is_module = |word: &str| ["-m", "--module"].contains(&word);
        let own_length = (arguments.iter())
            .position(|word| word.ends_with(".py") || is_module(word))
            .unwrap_or(arguments.len());
        let (mut own, rest) = arguments.split_at(own_length);
        let (mut line, mut culprit) = (vec![name], None);
        while let [option, others @ ..] = own {
            match others {
                [value, others @ ..] if self.overrides_mask(option, value) => {
                    culprit.get_or_insert_with(|| format!("{name} {option} {value}"));
                    line.extend(self.replacement);
                    own = others;
                }
                _ => {
                    line.push(option);
                    own = others;
                }
            }
        }
        if !line.contains(&self.port_option) && !rest.is_empty() {
            line.extend([self.port_option, OWN_PORT]);
        }
        let script_length = 1 + usize::from(rest.first().is_some_and(|word| is_module(word)));
        line.extend(rest.iter().take(script_length));
        Some(format!(
            "`{}` overrides CUDA_VISIBLE_DEVICES, so all runs would use the same GPUs\n  = hint: \
             start the script with `{}`; `[resources] gpus_per_run` says how many cards a run gets",
            culprit?,
            line.join(" ")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Piece;

    fn is_refused(line: &str) -> bool {
        let as_words = refusal(&line.split(' ').map(Text::literal).collect::<Vec<_>>());
        assert_eq!(
            as_words,
            refusal(&["sh", "-c", line].map(Text::literal)),
            "{line}"
        );
        as_words.is_some()
    }

    #[test]
    fn only_a_launchers_own_options_that_override_the_mask_are_refused() {
        for line in [
            "deepspeed --num_gpus 2 train.py",
            "/env/bin/deepspeed --master_port 1 --include=localhost:0,1 train.py --lr 1",
            "python get.py && deepspeed -e localhost:3 train.py",
            "python -m deepspeed.launcher.runner --num_nodes=2 train.py",
            "accelerate launch --gpu_ids '0,1' train.py",
        ] {
            assert!(is_refused(line), "{line}");
        }
        for line in [
            "deepspeed train.py --num_gpus 2",
            "deepspeed --num_nodes 1 --module train --exclude bias",
            "python train.py --strategy deepspeed --num_gpus 2",
            "accelerate launch --gpu_ids all --num_processes 2 train.py",
            "accelerate launch train.py --gpu_ids 0",
        ] {
            assert!(!is_refused(line), "{line}");
        }
        let own_cards = Text(vec![
            Piece::Literal("--include=localhost:".into()),
            Piece::Hole(Hole::Gpu),
        ]);
        assert_eq!(
            refusal(&[
                Text::literal("deepspeed"),
                own_cards,
                Text::literal("train.py")
            ]),
            None
        );
    }

    #[test]
    fn a_refusal_gives_the_line_to_use() {
        for (line, better) in [
            (
                "deepspeed --num_gpus=1 --no_local_rank train.py --lr 1",
                "`deepspeed --no_local_rank --master_port {tune.port} train.py`",
            ),
            (
                "accelerate launch --gpu_ids 0 --main_process_port 9 -m train",
                "`accelerate launch --gpu_ids all --main_process_port 9 -m train`",
            ),
        ] {
            let refusal = refusal(&[Text::literal(line)]).unwrap();
            assert!(refusal.contains(better), "{refusal}");
        }
    }
}
