//! What every vendor's driver tells of its cards. Any one reading may be missing, and any call may be slow.

pub const TO_USE_CPUS: &str = r#"to run on CPUs, set `gpus = "none"` under [resources]"#;

/// A whole GPU, or one MIG device of a GPU.
#[derive(Clone, Debug, Default)]
pub struct Card {
    /// The driver's index of the GPU.
    pub index: u32,
    pub gpu_uuid: Option<String>,
    /// NVML's index within the GPU, and the device's own UUID.
    pub mig: Option<(u32, String)>,
    /// Tells apart the partitions of an AMD card, to which older drivers give one UUID.
    pub partition: Option<u64>,
    pub name: Option<String>,
    pub access: CardAccess,
    /// The kernel manages such a card's memory, and pages stay in use after their process has gone.
    pub is_numa_node: bool,
    /// It is the graphics part of a CPU, which nobody means by "the GPUs".
    pub is_integrated: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CardAccess {
    #[default]
    Open,
    Forbidden,
    Broken,
}

impl Card {
    /// The index of a card that only a mask names.
    pub const UNKNOWN: u32 = u32::MAX;

    pub fn uuid(&self) -> Option<&str> {
        self.mig
            .as_ref()
            .map(|(_, uuid)| uuid.as_str())
            .or(self.gpu_uuid.as_deref())
    }

    /// The host's name for the card. Scripts call `int()` on it, so it is a UUID only where an index will not do.
    pub fn id(&self) -> String {
        self.mig
            .as_ref()
            .map_or_else(|| self.index.to_string(), |(_, uuid)| uuid.clone())
    }
}

#[derive(Clone, Debug, Default)]
pub struct GpuReading {
    /// Why nothing can run on the card.
    pub fault: Option<String>,
    /// The card's compute mode allows one process at a time.
    pub is_exclusive: bool,
    pub utilization: Option<u32>,
    /// Bytes used, and bytes in all.
    pub memory: Option<(u64, u64)>,
    pub processes: Option<Vec<GpuProcess>>,
}

#[derive(Clone, Debug)]
pub struct GpuProcess {
    pub pid: u32,
    pub bytes: Option<u64>,
    /// It is known to belong to one of this agent's attempts. A driver leaves this false.
    pub is_ours: bool,
}

impl GpuReading {
    pub fn faulty(fault: impl Into<String>) -> Self {
        Self {
            fault: Some(fault.into()),
            ..Self::default()
        }
    }

    pub fn process_count(&self) -> Option<u32> {
        self.processes
            .as_ref()
            .map(|processes| processes.len() as u32)
    }
}

pub trait GpuDriver: Sync {
    /// Memory and processes, which are the slow readings, are left out unless `fully` is set.
    fn read(&self, card: &Card, fully: bool) -> GpuReading;
}

/// Stands in where the cards are known only from a mask.
pub struct NoReadings;

impl GpuDriver for NoReadings {
    fn read(&self, _: &Card, _: bool) -> GpuReading {
        GpuReading::default()
    }
}

/// What a look for one vendor's driver found.
pub enum Detection {
    Absent,
    /// The cards may work, but they cannot be listed, for this cause.
    NoLibrary(String),
    /// The driver is there and does not work, for this cause.
    Broken(String),
    Found(&'static dyn GpuDriver, Vec<Card>),
}
