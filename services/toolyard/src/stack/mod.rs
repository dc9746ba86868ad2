//! All six services in one process.

pub(crate) mod demo;
pub(crate) mod status;

use std::{net::SocketAddr, process::ExitCode};

use anyhow::bail;
use clap::{ValueEnum, builder::PossibleValue};
use futures::future::select_all;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use toolyard_runtime::{
    CommonArgs, ServeArgs, Server, Service, Settings, run_program, termination,
};

/// In the order that they start, so that each finds what it calls already up.
const SERVICES: &[ServiceName] = &[
    ServiceName::of::<mcp_math::Math>(),
    ServiceName::of::<mcp_users::Users>(),
    ServiceName::of::<mcp_utility::Utility>(),
    ServiceName::of::<mcp_knowledge::Knowledge>(),
    ServiceName::of::<toolyard_gateway::Gateway>(),
    ServiceName::of::<toolyard_backend::Backend>(),
];

#[derive(Clone)]
pub(crate) struct ServiceName {
    name: &'static str,
    about: &'static str,
    configure: fn(&Settings) -> Server,
    serve: fn(&ServeArgs) -> ExitCode,
}

#[derive(Default)]
pub(crate) struct Stack(Vec<Running>);

struct Running {
    name: &'static str,
    address: SocketAddr,
    stop: CancellationToken,
    task: JoinHandle<anyhow::Result<()>>,
}

/// `toolyard up`.
pub(crate) fn up(args: &CommonArgs) -> ExitCode {
    run_program("toolyard", args.settings(), async |settings| {
        Stack::run(settings, async |stack| {
            // A browser's session is for one host name, and invitations use this one.
            let url_of = |service| stack.url_of(service).replace("//127.0.0.1:", "//localhost:");
            eprintln!("\nToolyard is up. Stop it with Ctrl-C.");
            eprintln!("  web page  {}/", url_of("backend"));
            eprintln!("  chat API  {}/api/chat", url_of("backend"));
            eprintln!("  MCP       {}/mcp\n", url_of("gateway"));
            std::future::pending().await
        })
        .await
    })
}

impl Stack {
    /// Starts the stack and does `work`, then stops it. A signal or a failed service ends the work.
    pub(crate) async fn run(
        settings: &Settings,
        work: impl AsyncFnOnce(&Addresses) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let terminated = termination()?;
        let mut stack = Self::default();
        let working = async {
            stack.start(settings).await?;
            let addresses =
                Addresses(stack.0.iter().map(|service| (service.name, service.address)).collect());
            tokio::select! {
                outcome = work(&addresses) => outcome,
                failure = stack.failure() => failure,
            }
        };
        let outcome = tokio::select! {
            outcome = working => outcome,
            () = terminated => Ok(()),
        };
        outcome.and(stack.stop().await)
    }

    async fn start(&mut self, settings: &Settings) -> anyhow::Result<()> {
        for name in ["TOOLYARD_PORT", "TOOLYARD_GRPC_PORT"] {
            if settings.text(name).is_some() {
                settings.reject(name, "is for one service; move a whole stack with --port-offset");
            }
        }
        let servers: Vec<Server> =
            SERVICES.iter().map(|service| (service.configure)(settings)).collect();
        settings.finish()?;
        // Binding everything first reports a busy port before any slow start.
        let mut bound = Vec::new();
        for server in servers {
            bound.push((server.bind().await?, server));
        }
        for (listeners, server) in bound {
            let (name, address, stop) =
                (server.name(), listeners.http.local_addr()?, CancellationToken::new());
            let task = tokio::spawn(
                server.start().await?.serve(listeners, stop.clone().cancelled_owned()),
            );
            self.0.push(Running { name, address, stop, task });
        }
        Ok(())
    }

    async fn failure(&mut self) -> anyhow::Result<()> {
        let (outcome, position, _) =
            select_all(self.0.iter_mut().map(|service| &mut service.task)).await;
        let name = self.0.remove(position).name;
        outcome??;
        bail!("{name} stopped by itself")
    }

    /// Callers stop first, so that a chat that is finishing still has its tools.
    async fn stop(self) -> anyhow::Result<()> {
        let mut outcome = Ok(());
        for service in self.0.into_iter().rev() {
            service.stop.cancel();
            outcome = outcome.and(service.task.await.unwrap_or_else(|error| Err(error.into())));
        }
        outcome
    }
}

/// Where a running stack's services listen.
pub(crate) struct Addresses(Vec<(&'static str, SocketAddr)>);

impl Addresses {
    pub(crate) fn url_of(&self, service: &str) -> String {
        let urls = self.0.iter().filter(|(name, _)| *name == service).map(|(_, address)| {
            if address.ip().is_unspecified() {
                format!("http://localhost:{}", address.port())
            } else {
                format!("http://{address}")
            }
        });
        urls.collect()
    }
}

impl ServiceName {
    const fn of<S: Service>() -> Self {
        Self {
            name: S::NAME,
            about: S::ABOUT,
            configure: Server::configure::<S>,
            serve: toolyard_runtime::serve::<S>,
        }
    }

    pub(crate) fn serve(&self, args: &ServeArgs) -> ExitCode {
        (self.serve)(args)
    }
}

impl ValueEnum for ServiceName {
    fn value_variants<'a>() -> &'a [Self] {
        SERVICES
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.about))
    }
}
