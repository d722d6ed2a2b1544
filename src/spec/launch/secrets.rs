//! Finds the secrets that a study file holds.

use crate::primitives::Secrets;
use crate::space::{Parameter, Params, Value};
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
            if let Some(text) = parameter.fixed_text() {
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
            Part::Placeholder(used) => self.space.parameter(used.name())?.fixed_text(),
        })
    }

    /// A parameter's value as it may be shown or shared.
    pub fn shown_value(&self, name: &str, value: &Value) -> Value {
        let Value::Text(text) = value else {
            return value.clone();
        };
        let shown = Secrets::hide_value(name, text);
        let varies = |own: &Parameter| own.is_axis() && own.fixed_text().is_none();
        if shown == *text || self.space.parameter(name).is_some_and(varies) {
            return value.clone();
        }
        Value::Text(shown)
    }

    pub fn shown_params(&self, params: &Params) -> Params {
        let shown = |(name, value): (&String, _)| (name.clone(), self.shown_value(name, value));
        params.iter().map(shown).collect()
    }
}
