use std::cell::RefCell;
use std::time::Duration;

use crate::fleet::slurm::queue::JobQueue;
use crate::fleet::slurm::tools::SlurmTools;

/// Answers `squeue` with each listing in turn, and then with the last one for ever.
#[derive(Default)]
struct FakeTools {
    listings: RefCell<Vec<&'static str>>,
    calls: RefCell<Vec<String>>,
    paused: RefCell<Duration>,
}

impl FakeTools {
    fn listing(listings: &[&'static str]) -> Self {
        Self {
            listings: RefCell::new(listings.to_vec()),
            ..Self::default()
        }
    }

    fn cancels(&self) -> Vec<String> {
        self.calls
            .borrow()
            .iter()
            .filter(|call| call.starts_with("scancel"))
            .cloned()
            .collect()
    }
}

impl SlurmTools for &FakeTools {
    async fn call(&self, name: &str, arguments: &[&str]) -> Result<String, String> {
        self.calls
            .borrow_mut()
            .push(format!("{name} {}", arguments.join(" ")));
        match &mut *self.listings.borrow_mut() {
            _ if name != "squeue" => Ok(String::new()),
            listings if listings.len() > 1 => Ok(listings.remove(0).to_owned()),
            last => last
                .first()
                .map(|listing| listing.to_string())
                .ok_or("it is down".to_owned()),
        }
    }

    async fn pause(&self, length: Duration) {
        *self.paused.borrow_mut() += length;
    }
}

fn queue(tools: &FakeTools) -> JobQueue<&FakeTools> {
    JobQueue::new(tools, "ours", None)
}

const COMPLETING: &str = "3|COMPLETING|None|gpu|N/A|ours|ours";

#[tokio::test]
async fn clearing_cancels_our_live_jobs_and_waits_for_them_to_leave() {
    let first = "1|RUNNING|None|gpu|N/A|ours|ours\n2|PENDING|None|gpu|N/A|theirs|\n3|COMPLETING|None|gpu|N/A|ours|ours";
    let tools = FakeTools::listing(&[first, COMPLETING, ""]);
    assert_eq!(queue(&tools).clear().await.unwrap(), ["1"]);
    assert_eq!(tools.cancels(), ["scancel --quiet 1"]);
    assert_eq!(tools.paused.take(), Duration::from_millis(600));
}

#[tokio::test]
async fn clearing_does_not_wait_out_a_long_epilog() {
    let tools = FakeTools::listing(&[COMPLETING]);
    assert_eq!(queue(&tools).clear().await, Ok(Vec::new()));
    assert_eq!(
        (tools.cancels().len(), tools.paused.take()),
        (0, Duration::from_millis(6200))
    );
}

#[tokio::test]
async fn an_empty_or_silent_queue_costs_one_call() {
    for (listings, is_ok) in [(&[""][..], true), (&[], false)] {
        let tools = FakeTools::listing(listings);
        assert_eq!(queue(&tools).clear().await.is_ok(), is_ok);
        assert_eq!(
            (tools.calls.take().len(), tools.paused.take()),
            (1, Duration::ZERO)
        );
    }
}

#[tokio::test]
async fn a_job_is_cancelled_only_on_the_cluster_where_it_is_ours() {
    let listing = "CLUSTER: near\nJOBID|STATE|REASON|PARTITION|START_TIME|NAME|COMMENT\n1|RUNNING|None|gpu|N/A|theirs|\n\
                   2|RUNNING|None|gpu|N/A|ours|ours\n\nCLUSTER: far\n1|RUNNING|None|gpu|N/A|ours|ours";
    let tools = FakeTools::listing(&[listing, listing, ""]);
    let queue = JobQueue::new(&tools, "ours", Some("near,far"));
    queue.cancel("1").await.unwrap();
    queue.clear().await.unwrap();
    let (near, far) = (
        "scancel --clusters=near --quiet 2",
        "scancel --clusters=far --quiet 1",
    );
    assert_eq!(tools.cancels(), [far, near, far]);
    assert!(
        tools
            .calls
            .take()
            .iter()
            .all(|call| call.starts_with("scancel") || call.contains(" --clusters=near,far "))
    );
}
