use proptest::prelude::*;

use super::testing::{exit, ssh_host};
use crate::fleet::diagnosis::{check_system, explain_exit, explain_srun};
use crate::fleet::events::EndReason::{Broken, Refused, Unreachable};
use crate::fleet::handshake::hello_version;
use crate::fleet::slurm::allocation::gpus_by_nodes;
use crate::fleet::slurm::queue::{ListedJob, describe, parse_time};
use crate::launch::Mark;
use crate::wire::{self, FromAgent};

#[test]
fn a_hello_is_found_behind_noise_and_in_a_later_release() {
    let hello = serde_json::to_string(&FromAgent::Hello {
        wire: wire::VERSION,
        hostname: "h".into(),
    })
    .unwrap();
    assert_eq!(
        hello_version(&format!("Welcome {{ back{hello}\n")),
        Some(wire::VERSION.into())
    );
    assert_eq!(hello_version(r#"{"hello":{"wire":7,"other":[]}}"#), Some(7));
    assert_eq!(hello_version(r#"{"hello":"world"}"#), None);
}

#[test]
fn ssh_failures_are_named() {
    let old_glibc = "tune: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by tune)";
    for (step, code, errors, kind, phrase) in [
        (
            None,
            255,
            "ssh: connect to host h port 22: No route to host",
            Unreachable,
            "No route to host",
        ),
        (
            None,
            255,
            "Welcome\nme@h: Permission denied (publickey,password).",
            Refused,
            "password or another key",
        ),
        (
            None,
            1,
            "This account is currently not available.",
            Broken,
            "login shell",
        ),
        (Some(Mark::Agent), 1, old_glibc, Broken, "glibc is too old"),
        (
            Some(Mark::Cache),
            1,
            "mkdir: Disk quota exceeded",
            Broken,
            "cannot store",
        ),
        (
            Some(Mark::Cache),
            255,
            "Timeout, server h not responding.",
            Unreachable,
            "connection broke",
        ),
    ] {
        let failure = explain_exit(&ssh_host("h"), step.as_ref(), &exit(code, errors));
        assert!(
            failure.reason == kind && failure.cause.contains(phrase),
            "{failure:?}"
        );
    }
    assert!(
        check_system("Plan9 mips")
            .unwrap_err()
            .cause
            .contains("it is Plan9 mips")
    );
}

#[test]
fn only_a_lasting_refusal_counts_against_a_request() {
    let kind = |words| explain_srun(&exit(1, words)).reason;
    assert_eq!(
        kind("srun: error: Unable to allocate resources: Invalid partition name specified"),
        Refused
    );
    assert_eq!(
        kind("srun: error: QOSMaxSubmitJobPerUserLimit\nsrun: error: Unable to allocate"),
        Unreachable
    );
    assert_eq!(
        kind("srun: job 13 queued and waiting for resources\nsrun: Job has been cancelled"),
        Unreachable
    );
}

#[test]
fn our_jobs_are_known_by_name_or_comment() {
    let listing = "1|PENDING|Priority|gpu|N/A|tune-a|tune-a\n2|PENDING|Priority|gpu|2030-01-01T10:00:00|my|name|tune-a\n\
                   3|PENDING|Resources|gpu|N/A|tune-a|billing\n4|PENDING|Priority|gpu|N/A|tune-ab|(null)\nnoise";
    let jobs: Vec<ListedJob> = listing
        .lines()
        .filter_map(|line| ListedJob::parse(line, "tune-a"))
        .collect();
    let expected = "3 Slurm jobs queued: 1, 2 (Priority); 3 (Resources), expected to start at 2030-01-01T10:00:00";
    assert_eq!(describe(&jobs).unwrap(), expected);
    assert_eq!(describe(&[]), None);
}

#[test]
fn a_limit_on_single_jobs_never_lifts() {
    let never = |reason, partitions| {
        ListedJob::parse(&format!("1|PENDING|{reason}|{partitions}|N/A|t|t"), "t")
            .unwrap()
            .can_never_start()
    };
    assert!(never("PartitionTimeLimit", "gpu") && never("QOSMaxWallDurationPerJobLimit", "gpu"));
    assert!(
        !never("QOSMaxJobsPerUserLimit", "gpu")
            && !never("Resources", "gpu")
            && !never("PartitionConfig", "a,b")
    );
}

#[test]
fn slurm_times_and_gpu_counts_are_read() {
    let seconds = ["4:59", "1:40:00", "2-00:00:01", "UNLIMITED", ""]
        .map(|text| parse_time(text).map(|time| time.as_secs()));
    assert_eq!(seconds, [Some(299), Some(6000), Some(172_801), None, None]);
    let details = "   JOB_GRES=gpu:7\n  Nodes=n[1-2] CPU_IDs=0 Mem=1 GRES=gpu:2(IDX:0,2)\n\
                   Nodes=n3 CPU_IDs=0 Mem=1 GRES=gpu:a100:1(IDX:0),nic:4(CNT:4),gpu:v100:2(IDX:1-2)\nNodes=n4 Mem=1 GRES=";
    assert_eq!(
        gpus_by_nodes(details),
        [("n[1-2]", 2), ("n3", 3), ("n4", 0)]
    );
}

proptest! {
    #[test]
    fn no_output_of_a_host_causes_a_panic(
        start in prop::sample::select(vec!["", "@tune:", "@tune:folder ", "{\"hello\"", "Nodes=n GRES=gpu:"]),
        rest in "[-0-9:|,( é\"{}t]{0,40}",
    ) {
        let line = format!("{start}{rest}");
        let _ = (hello_version(&line), Mark::parse(&line), ListedJob::parse(&line, "t"), parse_time(&line), gpus_by_nodes(&line));
    }
}
