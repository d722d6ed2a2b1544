//! The host's cards as NVML shows them. Any one reading may be missing, and any call may be slow.

use std::path::Path;

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

/// A whole GPU, or one MIG device of a GPU.
#[derive(Clone, Debug, Default)]
pub struct Card {
    /// NVML's index of the GPU.
    pub index: u32,
    pub gpu_uuid: Option<String>,
    /// NVML's index within the GPU, and the device's own UUID.
    pub mig: Option<(u32, String)>,
    pub name: Option<String>,
}

impl Card {
    /// The index of a card that only a mask names.
    pub const UNKNOWN: u32 = u32::MAX;

    pub fn uuid(&self) -> Option<&str> {
        self.mig.as_ref().map(|(_, uuid)| uuid.as_str()).or(self.gpu_uuid.as_deref())
    }

    /// As the host names it. Scripts call `int()` on the mask, so a UUID is used only where an index will not do.
    pub fn id(&self) -> String {
        self.mig.as_ref().map_or_else(|| self.index.to_string(), |(_, uuid)| uuid.clone())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Why nothing can run on the card.
    pub fault: Option<String>,
    pub utilization: Option<u32>,
    /// Bytes used, and bytes in all.
    pub memory: Option<(u64, u64)>,
    pub processes: Option<u32>,
}

/// It is never shut down, since the wrapper panics if the library lacks that call.
#[derive(Clone, Copy)]
pub struct Driver(&'static Nvml);

impl Driver {
    /// `None` on a host with no NVIDIA driver. A driver that is there but does not work is an error.
    pub fn load() -> Result<Option<Self>, String> {
        let problem = match Nvml::init() {
            Ok(nvml) => return Ok(Some(Self(Box::leak(Box::new(nvml))))),
            Err(NvmlError::LibloadingError(_)) if Path::new("/dev/nvidiactl").exists() => {
                "the host has an NVIDIA driver, but its library libnvidia-ml.so.1 cannot be loaded".to_owned()
            }
            Err(NvmlError::LibloadingError(_) | NvmlError::LibraryNotFound | NvmlError::DriverNotLoaded) => {
                return Ok(None);
            }
            Err(NvmlError::LibRmVersionMismatch) => {
                "the NVIDIA driver and its library have a version mismatch, which a reboot usually mends".to_owned()
            }
            Err(error) => format!("the NVIDIA driver does not answer: {error}"),
        };
        Err(format!("{problem}; {}", super::TO_USE_CPUS))
    }

    pub fn cards(self) -> Result<Vec<Card>, String> {
        let count = self.0.device_count().map_err(|error| format!("cannot count the GPUs: {error}"))?;
        Ok((0..count).flat_map(|index| self.cards_of(index)).collect())
    }

    fn cards_of(self, index: u32) -> Vec<Card> {
        let Ok(gpu) = self.0.device_by_index(index) else { return vec![Card { index, ..Card::default() }] };
        let whole = Card { index, gpu_uuid: gpu.uuid().ok(), mig: None, name: gpu.name().ok() };
        let part = |number| {
            let device = gpu.mig_device_by_index(number).ok()?;
            Some(Card { mig: Some((number, device.uuid().ok()?)), name: device.name().ok(), ..whole.clone() })
        };
        let most = if is_split(&gpu) { gpu.mig_device_count().unwrap_or(0) } else { 0 };
        let parts: Vec<_> = (0..most).filter_map(part).collect();
        if parts.is_empty() { vec![whole] } else { parts }
    }

    /// Unless `fully`, it only checks that the card still answers.
    pub fn read(self, card: &Card, fully: bool) -> Reading {
        if card.index == Card::UNKNOWN {
            return Reading::default();
        }
        let faulty = |fault| Reading { fault: Some(fault), ..Reading::default() };
        let device = self.0.device_by_index(card.index).and_then(|gpu| match card.mig {
            Some((number, _)) => gpu.mig_device_by_index(number),
            None => Ok(gpu),
        });
        let device = match device {
            Ok(device) => device,
            Err(error) => return faulty(fault(&error)),
        };
        let utilization = match device.utilization_rates() {
            Err(error @ (NvmlError::GpuLost | NvmlError::ResetRequired)) => return faulty(fault(&error)),
            Err(_) if card.mig.is_none() && is_split(&device) => {
                return faulty("MIG is on, but the card has no MIG device".into());
            }
            rates => rates.ok().map(|rates| rates.gpu),
        };
        if !fully {
            return Reading { utilization, ..Reading::default() };
        }
        let memory = device.memory_info().ok().map(|memory| (memory.used, memory.total));
        let processes = device.running_compute_processes_count();
        Reading {
            fault: None,
            utilization,
            memory: memory.or_else(|| self.old_memory(&device)).filter(|(_, total)| *total > 0),
            processes: processes.or_else(|_| device.running_compute_processes_count_v2()).ok(),
        }
    }

    /// Older drivers have only the first form of this call, which the wrapper leaves out.
    fn old_memory(self, device: &Device) -> Option<(u64, u64)> {
        let call = self.0.lib().nvmlDeviceGetMemoryInfo.as_ref().ok()?;
        // SAFETY: the handle is live, and the call fills in three integers.
        unsafe {
            let mut memory = std::mem::zeroed();
            (call(device.handle(), &mut memory) == 0).then_some((memory.used, memory.total))
        }
    }
}

fn is_split(gpu: &Device) -> bool {
    gpu.mig_mode().is_ok_and(|mode| mode.current == 1)
}

fn fault(error: &NvmlError) -> String {
    match error {
        NvmlError::GpuLost => "lost: it has fallen off the bus".into(),
        NvmlError::NoPermission => "no permission to use it".into(),
        other => format!("it does not answer: {other}"),
    }
}
