//! `tune dashboard`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};

use super::Usage;
use super::reading::Named;
use crate::dashboard::{DOCTYPE, DashboardServer, PageReader};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tune dashboard study.toml\n  tune dashboard study.toml --output report.html"
)]
pub struct DashboardArgs {
    #[command(flatten)]
    study: Named,
    /// Write one HTML file that works offline, and serve nothing
    #[arg(long, value_name = "FILE", conflicts_with = "port")]
    output: Option<PathBuf>,
    /// Serve on this port of 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn execute(args: DashboardArgs) -> anyhow::Result<ExitCode> {
    let reader = {
        let opened = args.study.open()?;
        PageReader::open(&opened.dir, opened.stored().argument)?
    };
    match args.output {
        Some(path) => write(reader, &path).map(|()| ExitCode::SUCCESS),
        None => serve(reader, args.port.unwrap_or(0)),
    }
}

fn write(reader: PageReader, path: &Path) -> anyhow::Result<()> {
    if holds_something_else(path) {
        return Err(Usage(format!(
            "{} exists and is not an HTML file, so it was left alone",
            path.display()
        ))
        .into());
    }
    std::fs::write(path, reader.into_file()?)
        .with_context(|| format!("cannot write {}", path.display()))?;
    let _ = writeln!(std::io::stderr(), "Wrote {}", path.display());
    Ok(())
}

/// A slip such as `--output study.toml` must not cost a file.
fn holds_something_else(path: &Path) -> bool {
    let is_named_html = path
        .extension()
        .is_some_and(|ending| ending == "html" || ending == "htm");
    let mut start = Vec::new();
    if path.is_file() && !is_named_html {
        let _ = std::fs::File::open(path)
            .and_then(|file| file.take(DOCTYPE.len() as u64).read_to_end(&mut start));
    }
    !DOCTYPE.as_bytes().starts_with(&start)
}

fn serve(reader: PageReader, port: u16) -> anyhow::Result<ExitCode> {
    let server =
        DashboardServer::bind(port).with_context(|| format!("cannot listen on port {port}"))?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let status = runtime.block_on(async {
        let (mut interrupt, mut terminate) = (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        );
        writeln!(std::io::stdout(), "{}", server.url())?;
        let port = server.address.port();
        let _ = writeln!(
            std::io::stderr(),
            "Open that address in a browser; Ctrl-C stops serving it.\n\
             From another machine, first run there: ssh -N -L {port}:127.0.0.1:{port} THIS_HOST"
        );
        tokio::select! {
            ended = server.serve(reader) => ended.map(|()| ExitCode::SUCCESS),
            _ = interrupt.recv() => Ok(ExitCode::from(130)),
            _ = terminate.recv() => Ok(ExitCode::from(143)),
        }
    });
    runtime.shutdown_background();
    status
}
