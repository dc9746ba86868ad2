use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use secrecy::{ExposeSecret, SecretString};

use crate::{
    Settings,
    access::{AccessConfig, PublicAddress},
    grpc,
    http::Guard,
    telemetry::ContentRecorder,
};

const SHORTEST_SECRET: usize = 16;

/// The bounds that every service keeps.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes in a JSON request.
    pub request_bytes: usize,
    /// How long one tool call may run.
    pub tool_timeout: Duration,
    /// How long a call may run that has a time limit of its own, or reports progress.
    #[doc(hidden)]
    pub longest_call: Duration,
    pub(crate) request_memory: usize,
    pub(crate) read_timeout: Duration,
    pub(crate) shutdown_timeout: Duration,
    pub(crate) drain_delay: Duration,
    #[doc(hidden)]
    pub requests: usize,
    pub(crate) connections: usize,
    pub(crate) sessions: usize,
    pub(crate) session_idle: Duration,
    pub(crate) session_lifetime: Duration,
}

/// The settings that every service has.
pub(crate) struct Config {
    pub(crate) http_address: SocketAddr,
    pub(crate) grpc_address: SocketAddr,
    pub(crate) data_dir: PathBuf,
    pub(crate) secret: Option<SecretString>,
    pub(crate) address: PublicAddress,
    pub(crate) guard: Guard,
    pub(crate) access: AccessConfig,
    pub(crate) limits: Limits,
    pub(crate) content: ContentRecorder,
}

impl Config {
    pub(crate) fn read(settings: &Settings, usual_port: u16) -> Self {
        let host = read_host(settings);
        let port = settings.optional("TOOLYARD_PORT").unwrap_or_else(|| settings.port(usual_port));
        let grpc_port = settings.optional("TOOLYARD_GRPC_PORT").unwrap_or_else(|| match port {
            0 => 0,
            port => port.checked_add(grpc::PORT_DISTANCE).unwrap_or_else(|| {
                let problem = format!("must be set, as port {port} plus 10000 passes 65535");
                settings.reject("TOOLYARD_GRPC_PORT", problem);
                0
            }),
        });
        let secret = settings.secret("TOOLYARD_SECRET");
        if secret.as_ref().is_some_and(|secret| secret.expose_secret().len() < SHORTEST_SECRET) {
            settings
                .reject("TOOLYARD_SECRET", format!("needs {SHORTEST_SECRET} characters or more"));
        }
        let address = PublicAddress::read(settings, host, usual_port);
        Self {
            http_address: SocketAddr::new(host, port),
            grpc_address: SocketAddr::new(host, grpc_port),
            data_dir: settings.data_dir(),
            secret,
            guard: Guard::read(settings, host, address.clone()),
            address,
            access: AccessConfig::read(settings, host),
            limits: Limits::read(settings),
            content: ContentRecorder::read(settings),
        }
    }
}

impl Limits {
    pub(crate) fn read(settings: &Settings) -> Self {
        let time = |name, seconds| settings.duration(name, Duration::from_secs(seconds));
        let tool_timeout = time("TOOLYARD_TOOL_TIMEOUT", 30);
        Self {
            request_bytes: settings.bytes("TOOLYARD_MAX_REQUEST_SIZE", 4 << 20),
            request_memory: settings.bytes("TOOLYARD_MAX_REQUEST_MEMORY", 64 << 20),
            tool_timeout,
            longest_call: time("TOOLYARD_MAX_TOOL_TIME", 10 * 60).max(tool_timeout),
            read_timeout: time("TOOLYARD_READ_TIMEOUT", 10),
            shutdown_timeout: time("TOOLYARD_SHUTDOWN_TIMEOUT", 30),
            drain_delay: (settings.optional::<humantime::Duration>("TOOLYARD_DRAIN_DELAY"))
                .map_or(Duration::ZERO, Into::into),
            requests: settings.count("TOOLYARD_MAX_REQUESTS", 2048),
            connections: settings.count("TOOLYARD_MAX_CONNECTIONS", 16_384),
            sessions: settings.count("TOOLYARD_MAX_SESSIONS", 10_000),
            session_idle: time("TOOLYARD_SESSION_IDLE_TIMEOUT", 2 * 60 * 60),
            session_lifetime: time("TOOLYARD_SESSION_LIFETIME", 24 * 60 * 60),
        }
    }
}

fn read_host(settings: &Settings) -> IpAddr {
    let loopback = IpAddr::V4(Ipv4Addr::LOCALHOST);
    match settings.text("TOOLYARD_HOST") {
        Some("localhost") => loopback,
        _ => settings.parse("TOOLYARD_HOST", loopback),
    }
}
