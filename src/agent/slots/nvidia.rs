//! NVIDIA's cards, as NVML shows them.

use std::path::{Path, PathBuf};

use nvml_wrapper::enum_wrappers::device::ComputeMode;
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::struct_wrappers::device::ProcessInfo;
use nvml_wrapper::{Device, Nvml};

use super::driver::{Card, CardAccess, Detection, GpuDriver, GpuProcess, GpuReading};

struct NvidiaDriver(Nvml);

pub fn detect() -> Detection {
    let driver = match Nvml::init() {
        // It is never shut down, since the wrapper panics if the library lacks that call.
        Ok(nvml) => &*Box::leak(Box::new(NvidiaDriver(nvml))),
        Err(NvmlError::LibloadingError(_)) if Path::new("/dev/nvidiactl").exists() => {
            let cause =
                "the host has an NVIDIA driver, but its library libnvidia-ml.so.1 cannot be loaded";
            return Detection::NoLibrary(cause.into());
        }
        Err(
            NvmlError::LibloadingError(_) | NvmlError::LibraryNotFound | NvmlError::DriverNotLoaded,
        ) => {
            return Detection::Absent;
        }
        Err(NvmlError::LibRmVersionMismatch) => {
            let cause = "the NVIDIA driver and its library have a version mismatch, which a reboot usually mends";
            return Detection::Broken(cause.into());
        }
        Err(error) => {
            return Detection::Broken(format!("the NVIDIA driver does not answer: {error}"));
        }
    };
    match driver.0.device_count() {
        Ok(count) => Detection::Found(
            driver,
            (0..count)
                .flat_map(|index| driver.cards_of(index))
                .collect(),
        ),
        Err(error) => Detection::Broken(format!("cannot count the GPUs: {error}")),
    }
}

impl NvidiaDriver {
    fn cards_of(&self, index: u32) -> Vec<Card> {
        let gpu = match self.0.device_by_index(index) {
            Ok(gpu) => gpu,
            Err(NvmlError::NoPermission) => {
                return vec![Card {
                    index,
                    access: CardAccess::Forbidden,
                    ..Card::default()
                }];
            }
            Err(_) => {
                return vec![Card {
                    index,
                    access: CardAccess::Broken,
                    ..Card::default()
                }];
            }
        };
        // NVML gives a node only where the GPU is itself one, as a GH200 is.
        let is_numa_node = gpu.numa_node_id().is_ok_and(|node| node != u32::MAX);
        let whole = Card {
            index,
            gpu_uuid: gpu.uuid().ok(),
            name: gpu.name().ok(),
            is_numa_node,
            ..Card::default()
        };
        let part = |number| {
            let device = gpu.mig_device_by_index(number).ok()?;
            Some(Card {
                mig: Some((number, device.uuid().ok()?)),
                name: device.name().ok(),
                ..whole.clone()
            })
        };
        let most = if is_split(&gpu) {
            gpu.mig_device_count().unwrap_or(0)
        } else {
            0
        };
        let parts: Vec<_> = (0..most).filter_map(part).collect();
        if parts.is_empty() { vec![whole] } else { parts }
    }

    /// Older drivers have only the first form of this call, which the wrapper leaves out.
    fn old_memory(&self, device: &Device) -> Option<(u64, u64)> {
        let call = self.0.lib().nvmlDeviceGetMemoryInfo.as_ref().ok()?;
        // SAFETY: the handle is live, and the call fills in three integers.
        unsafe {
            let mut memory = std::mem::zeroed();
            (call(device.handle(), &mut memory) == 0).then_some((memory.used, memory.total))
        }
    }
}

impl GpuDriver for NvidiaDriver {
    fn read(&self, card: &Card, fully: bool) -> GpuReading {
        if card.index == Card::UNKNOWN {
            return GpuReading::default();
        }
        let device = self
            .0
            .device_by_index(card.index)
            .and_then(|gpu| match card.mig {
                Some((number, _)) => gpu.mig_device_by_index(number),
                None => Ok(gpu),
            });
        let device = match device {
            Ok(device) => device,
            Err(error) => return faulty(&error),
        };
        let utilization = match device.utilization_rates() {
            Err(error @ (NvmlError::GpuLost | NvmlError::ResetRequired)) => return faulty(&error),
            Err(_) if card.mig.is_none() && is_split(&device) => {
                return GpuReading::faulty("MIG is on, but the card has no MIG device");
            }
            rates => rates.ok().map(|rates| rates.gpu),
        };
        let is_exclusive = match device.compute_mode() {
            Ok(ComputeMode::Prohibited) => {
                return GpuReading::faulty("its compute mode prohibits every process");
            }
            Ok(ComputeMode::ExclusiveProcess | ComputeMode::ExclusiveThread) => !has_mps(),
            Ok(ComputeMode::Default) | Err(_) => false,
        };
        let quick = GpuReading {
            utilization,
            is_exclusive,
            ..GpuReading::default()
        };
        if !fully {
            return quick;
        }
        let memory = device
            .memory_info()
            .ok()
            .map(|memory| (memory.used, memory.total));
        let processes = device
            .running_compute_processes()
            .or_else(|_| device.running_compute_processes_v2());
        GpuReading {
            memory: memory
                .or_else(|| self.old_memory(&device))
                .filter(|(_, total)| *total > 0),
            processes: processes
                .ok()
                .map(|processes| processes.into_iter().map(process).collect()),
            ..quick
        }
    }
}

fn process(found: ProcessInfo) -> GpuProcess {
    let bytes = match found.used_gpu_memory {
        UsedGpuMemory::Used(bytes) => Some(bytes),
        UsedGpuMemory::Unavailable => None,
    };
    GpuProcess {
        pid: found.pid,
        bytes,
        is_ours: false,
    }
}

fn is_split(gpu: &Device) -> bool {
    gpu.mig_mode().is_ok_and(|mode| mode.current == 1)
}

/// Under the Multi-Process Service its server is an exclusive card's one process, and many runs work through it.
/// CUDA finds the service by this socket.
fn has_mps() -> bool {
    let folder =
        std::env::var_os("CUDA_MPS_PIPE_DIRECTORY").map_or("/tmp/nvidia-mps".into(), PathBuf::from);
    folder.join("control").exists()
}

fn faulty(error: &NvmlError) -> GpuReading {
    GpuReading::faulty(match error {
        NvmlError::GpuLost => "lost: it has fallen off the bus".into(),
        NvmlError::NoPermission => "no permission to use it".into(),
        other => format!("it does not answer: {other}"),
    })
}
