//! A mask, the variable that lists the cards which a process may see, as the agent inherited it.

use super::driver::Card;

#[derive(Clone, Debug)]
pub struct Mask {
    /// The entries, without the first that names no device and all after it: CUDA reads `0,2,-1,1` as `0,2`.
    pub entries: Vec<String>,
    /// As the user would write it, such as `CUDA_VISIBLE_DEVICES=0,2`.
    pub written: String,
}

impl Mask {
    pub fn new(variable: &str, value: &str) -> Self {
        let names_a_device = |entry: &&str| {
            as_index(entry).is_some() || entry.starts_with("GPU-") || entry.starts_with("MIG-")
        };
        let entries = value
            .split(',')
            .map(str::trim)
            .take_while(names_a_device)
            .map(str::to_owned)
            .collect();
        Self {
            entries,
            written: format!("{variable}={value}"),
        }
    }

    pub fn inherited(variable: &str) -> Option<Self> {
        std::env::var_os(variable).map(|value| Self::new(variable, &value.to_string_lossy()))
    }

    pub fn grants_cards(&self) -> bool {
        !self.entries.is_empty()
    }

    /// What is left of this mask's cards after a second one, whose indices count among them.
    pub fn narrowed(self, inner: &Self) -> Self {
        // Slurm writes one list of the host's indices into every vendor's variables, which is one grant and not two.
        if inner.entries == self.entries {
            return self;
        }
        let resolve = |entry: &String| {
            as_index(entry)
                .map_or(Some(entry), |place| self.entries.get(place as usize))
                .cloned()
        };
        Self {
            entries: inner.entries.iter().map_while(resolve).collect(),
            written: format!("{} {}", self.written, inner.written),
        }
    }

    /// The cards as far as the mask alone tells of them.
    pub fn cards(&self) -> Vec<Card> {
        let card = |(entry, place): (&String, u32)| match as_index(entry) {
            Some(index) => Card {
                index,
                ..Card::default()
            },
            None => Card {
                index: place,
                gpu_uuid: Some(entry.clone()),
                ..Card::default()
            },
        };
        self.entries.iter().zip(0..).map(card).collect()
    }
}

pub fn as_index(entry: &str) -> Option<u32> {
    entry.parse().ok()
}
