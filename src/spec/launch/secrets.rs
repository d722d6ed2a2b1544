//! Finds the secrets that a study file holds.

use crate::primitives::Secrets;
use crate::space::{Domain, Value};
use crate::spec::invocation::template::{Part, Template};
use crate::spec::model::{Hosts, Spec};

impl Spec {
    /// Those of `[env]`, the commands, the constants, the base config and the hosts' `setup`. A
    /// parameter that varies is a result, and never a secret.
    pub fn secrets(&self) -> Secrets {
        let invocation = &self.invocation;
        let mut secrets = Secrets::default();
        for (name, template) in &invocation.env {
            for text in self.fixed_texts(template) {
                secrets.add(name, text);
            }
        }
        for parameter in &self.space.parameters {
            if let Domain::Constant(Value::Text(text)) = &parameter.domain {
                secrets.add(&parameter.name, text);
            }
        }
        for (name, text) in invocation
            .config
            .iter()
            .flat_map(|base| base.file.named_texts())
        {
            secrets.add(name, text);
        }
        let commands = [&invocation.command]
            .into_iter()
            .chain(&invocation.prepare)
            .chain(&invocation.hooks.run_end)
            .chain(&invocation.hooks.study_end);
        for command in commands {
            secrets.add_assigned_in(&command.to_string());
        }
        let setups = match &self.hosts {
            Hosts::Here => Vec::new(),
            Hosts::Ssh(ssh) => ssh.hosts.iter().map(|host| &host.setup).collect(),
            Hosts::Slurm(slurm) => vec![&slurm.setup],
        };
        for setup in setups.into_iter().flatten() {
            secrets.add_assigned_in(setup);
        }
        secrets
    }

    /// Its literal parts, and the constants that it mentions.
    fn fixed_texts<'a>(&'a self, template: &'a Template) -> impl Iterator<Item = &'a str> {
        template.0.iter().filter_map(|part| match part {
            Part::Literal(text) => Some(text.as_str()),
            Part::Placeholder(used) => match &self.space.parameter(used.name())?.domain {
                Domain::Constant(Value::Text(text)) => Some(text.as_str()),
                _ => None,
            },
        })
    }
}
