//! What turns a service into a program: flags, signals, logs and the exit status.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::Context;
use clap::{Args, Command, FromArgMatches, ValueEnum};
use futures::FutureExt;

use crate::{Server, Service, Settings, VERSION, telemetry::Telemetry};

/// The flags of anything that starts services. They win over the environment.
#[derive(Args, Clone, Debug, Default)]
pub struct CommonArgs {
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    host: Option<String>,
    /// Add N to every default port
    #[arg(long, value_name = "N")]
    port_offset: Option<u16>,
    /// Where to keep data [default: the platform's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Add sample data
    #[arg(long)]
    samples: bool,
    /// Leave out the tools of the sample services: math, users and utility
    #[arg(long)]
    no_sample_tools: bool,
    /// A TOML file that declares APIs, MCP servers, skills, agents and policies
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read settings that the environment lacks from this file
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
}

/// The flags of one service.
#[derive(Args, Clone, Debug)]
pub struct ServeArgs {
    /// How clients reach the service
    #[arg(long, value_enum, default_value_t = Transport::Http)]
    transport: Transport,
    /// With `--transport stdio`, serve HTTP and gRPC as well
    #[arg(long)]
    admin: bool,
    /// The HTTP port; gRPC takes this plus 10000
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Transport {
    Http,
    Stdio,
}

impl CommonArgs {
    /// The flags of a command that opens a store but serves nothing.
    pub fn of_store(data_dir: Option<PathBuf>, env_file: Option<PathBuf>) -> Self {
        Self { data_dir, env_file, ..Self::default() }
    }

    pub fn has_data_dir(&self) -> bool {
        self.data_dir.is_some()
    }

    /// The flags over the environment over the env file.
    ///
    /// The file is loaded into the environment, where libraries look for proxy and telemetry
    /// settings, so call this before starting any thread.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = Settings::from_env();
        if let Some(path) = &self.env_file {
            let values =
                read_env_file(path).with_context(|| format!("cannot read {}", path.display()))?;
            for (name, value) in values {
                if settings.text(&name).is_none() {
                    settings = settings.with(&name, value);
                }
            }
        }
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("TOOLYARD_HOST", self.host.clone()),
            ("TOOLYARD_PORT_OFFSET", self.port_offset.map(|offset| offset.to_string())),
            ("TOOLYARD_DATA_DIR", path(&self.data_dir)),
            ("TOOLYARD_SAMPLES", self.samples.then(|| "true".to_owned())),
            ("TOOLYARD_NO_SAMPLE_TOOLS", self.no_sample_tools.then(|| "true".to_owned())),
            ("TOOLYARD_CONFIG", path(&self.config)),
        ];
        let given = flags.into_iter().filter_map(|(name, value)| Some((name, value?)));
        Ok(given.fold(settings, |settings, (name, value)| settings.with(name, value)))
    }
}

fn read_env_file(path: &Path) -> anyhow::Result<Vec<(String, String)>> {
    let text = std::fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}').as_bytes();
    let values = dotenvy::from_read(text).and_then(|()| dotenvy::from_read_iter(text).collect());
    // The library's message would quote the line, which may hold a key.
    values.map_err(|_| {
        anyhow::anyhow!(
            "a line is not NAME=value; put a value with spaces, $ or \\ in single quotes"
        )
    })
}

/// The whole `main` of a service's own binary.
pub fn main<S: Service>() -> ExitCode {
    let command = ServeArgs::augment_args(Command::new(S::NAME)).about(S::ABOUT).version(VERSION);
    match ServeArgs::from_arg_matches(&command.get_matches()) {
        Ok(args) => serve::<S>(&args),
        Err(error) => error.exit(),
    }
}

/// Runs one service until it is told to stop.
pub fn serve<S: Service>(args: &ServeArgs) -> ExitCode {
    let settings = args.common.settings().map(|settings| match args.port {
        Some(port) => settings.with("TOOLYARD_PORT", port),
        None => settings,
    });
    run_program(S::NAME, settings, async |settings| {
        let mut terminated = termination()?.boxed();
        let server = Server::configure::<S>(settings);
        settings.finish()?;
        let serves_http = args.transport == Transport::Http || args.admin;
        let listeners = if serves_http { Some(server.bind().await?) } else { None };
        let started = tokio::select! {
            started = server.start() => started?,
            () = &mut terminated => return Ok(()),
        };
        let finished = match args.transport {
            Transport::Http => terminated,
            Transport::Stdio => {
                futures::future::select(started.serve_stdio().boxed(), terminated).map(drop).boxed()
            }
        };
        match listeners {
            Some(listeners) => started.serve(listeners, finished).await?,
            None => {
                finished.await;
                started.stop().await;
            }
        }
        Ok(())
    })
}

/// Runs `program` with logs and traces set up, and turns its error into a message and a status.
pub fn run_program(
    name: &'static str,
    settings: anyhow::Result<Settings>,
    program: impl AsyncFnOnce(&Settings) -> anyhow::Result<()>,
) -> ExitCode {
    let run = || {
        let settings = settings?;
        // Libraries enable two TLS providers, and rustls will not choose. An error means one is set.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        #[cfg(unix)]
        allow_more_open_files();
        let _telemetry = Telemetry::install(name, &settings)?;
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(program(&settings));
        // A thread that is reading standard input cannot be interrupted.
        runtime.shutdown_timeout(Duration::from_millis(200));
        outcome
    };
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The usual soft limit, 256 or 1024, would be reached long before the connection limit.
#[cfg(unix)]
fn allow_more_open_files() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    // Where the system refuses, its own limit simply holds.
    let _ = getrlimit(RLIMIT_NOFILE)
        .and_then(|(soft, hard)| setrlimit(RLIMIT_NOFILE, hard.min(1 << 17).max(soft), hard));
}

/// Starts listening for Ctrl-C and SIGTERM, and resolves at the first. A second Ctrl-C exits at once.
#[cfg(unix)]
pub fn termination() -> std::io::Result<impl Future<Output = ()> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        tokio::spawn(async move {
            if interrupt.recv().await.is_some() {
                std::process::exit(130);
            }
        });
    })
}

/// Starts listening for Ctrl-C, and resolves at the first.
#[cfg(windows)]
pub fn termination() -> std::io::Result<impl Future<Output = ()> + Send> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
