//! AMD's cards, as the kernel's compute driver (KFD) shows them in sysfs. No ROCm library is needed, which matters
//! because PyTorch's wheels bring their own and the host often has none.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::driver::{Card, Detection, GpuDriver, GpuProcess, GpuReading};

const KFD: &str = "/sys/class/kfd/kfd";
/// The graphics part of a CPU has no mark of its own in sysfs, but it reserves at most about this much memory.
const MOST_INTEGRATED_BYTES: u64 = 4 << 30;
/// One with this many SIMD units is made for computing, as Strix Halo is with 64 or 80. Those of
/// desktops and of other laptops have 4 to 32.
const LEAST_SIMDS_TO_COMPUTE: u64 = 64;
const STRIX_HALO: u64 = 11_05_01;

/// The cards in ROCm's order.
struct AmdDriver(Vec<KfdNode>);

struct KfdNode {
    gpu_id: u64,
    unique_id: Option<u64>,
    render_minor: u64,
    is_made_to_compute: bool,
    /// The card's folder in sysfs.
    device: PathBuf,
}

pub fn detect() -> Detection {
    if !may_open("/dev/kfd") {
        return Detection::Absent;
    }
    let driver = AmdDriver(
        numbered(&Path::new(KFD).join("topology/nodes"))
            .filter_map(KfdNode::read)
            .collect(),
    );
    let cards = driver
        .0
        .iter()
        .zip(0..)
        .map(|(node, index)| node.card(index, &driver.0))
        .collect();
    Detection::Found(Box::leak(Box::new(driver)), cards)
}

impl KfdNode {
    /// ROCm gives no index to a CPU's node, nor to a card that this process may not open.
    fn read((_, folder): (u32, PathBuf)) -> Option<Self> {
        let gpu_id = number(&folder.join("gpu_id")).filter(|id| *id != 0)?;
        let properties = fs::read_to_string(folder.join("properties")).ok()?;
        let property = |wanted: &str| -> Option<u64> {
            properties
                .lines()
                .find_map(|line| line.strip_prefix(wanted)?.strip_prefix(' ')?.parse().ok())
        };
        let render_minor = property("drm_render_minor")?;
        let render_node = format!("renderD{render_minor}");
        may_open(&format!("/dev/dri/{render_node}")).then(|| Self {
            gpu_id,
            unique_id: property("unique_id").filter(|id| *id != 0),
            render_minor,
            is_made_to_compute: property("gfx_target_version") == Some(STRIX_HALO)
                || property("simd_count") >= Some(LEAST_SIMDS_TO_COMPUTE),
            device: format!("/sys/class/drm/{render_node}/device").into(),
        })
    }

    fn card(&self, index: u32, all: &[Self]) -> Card {
        let namesakes = all.iter().filter(|node| node.unique_id == self.unique_id);
        let name = fs::read_to_string(self.device.join("product_name")).unwrap_or_default();
        Card {
            index,
            gpu_uuid: self.unique_id.map(|id| format!("GPU-{id:016x}")),
            partition: (namesakes.count() > 1).then_some(self.render_minor),
            name: Some(name.trim().to_owned()).filter(|name| !name.is_empty()),
            is_integrated: self
                .memory()
                .is_some_and(|(_, total)| total <= MOST_INTEGRATED_BYTES),
            ..Card::default()
        }
    }

    /// A card inside the CPU has little memory of its own, and computes in the host's, as GTT.
    fn memory(&self) -> Option<(u64, u64)> {
        let own = self.memory_of_kind("vram")?;
        if self.is_made_to_compute && own.1 <= MOST_INTEGRATED_BYTES {
            return self.memory_of_kind("gtt").or(Some(own));
        }
        Some(own)
    }

    fn memory_of_kind(&self, kind: &str) -> Option<(u64, u64)> {
        let read = |what: &str| number(&self.device.join(format!("mem_info_{kind}_{what}")));
        let total = read("total").filter(|total| *total > 0)?;
        Some((read("used")?, total))
    }

    /// Every process is listed under every card, so only those that hold memory on this one count.
    fn processes(&self) -> Vec<GpuProcess> {
        let process = |(pid, folder): (u32, PathBuf)| {
            let bytes =
                number(&folder.join(format!("vram_{}", self.gpu_id))).filter(|bytes| *bytes > 0)?;
            Some(GpuProcess {
                pid,
                bytes: Some(bytes),
                is_ours: false,
            })
        };
        numbered(&Path::new(KFD).join("proc"))
            .filter_map(process)
            .collect()
    }
}

impl GpuDriver for AmdDriver {
    fn read(&self, card: &Card, fully: bool) -> GpuReading {
        let Some(node) = self.0.get(card.index as usize) else {
            return GpuReading::default();
        };
        if !node.device.exists() {
            return GpuReading::faulty("lost: the kernel no longer lists it");
        }
        GpuReading {
            utilization: number(&node.device.join("gpu_busy_percent"))
                .map(|percent| percent.min(100) as u32),
            memory: fully.then(|| node.memory()).flatten(),
            processes: fully.then(|| node.processes()),
            ..GpuReading::default()
        }
    }
}

fn may_open(device: &str) -> bool {
    rustix::fs::access(device, Access::READ_OK | Access::WRITE_OK).is_ok()
}

fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// The entries of a folder that are named by numbers, in the order of those numbers.
fn numbered(folder: &Path) -> impl Iterator<Item = (u32, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
        .collect();
    found.sort();
    found.into_iter()
}
