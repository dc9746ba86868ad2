use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use futures::{FutureExt, future::BoxFuture};
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    App, Host, Service, Settings,
    access::{Gate, Tokens},
    budget::Budget,
    config::Config,
    grpc,
    health::Draining,
    http,
    load::Load,
    mcp,
    metrics::Metrics,
    secret,
    service::LastWork,
};

const LONGEST_LAST_WORK: Duration = Duration::from_secs(5);

/// A configured service, not yet started.
pub struct Server {
    config: Config,
    host: Host,
    start: Box<dyn FnOnce(Host) -> BoxFuture<'static, anyhow::Result<App>> + Send>,
}

/// The sockets that a service answers on.
pub struct Listeners {
    pub http: TcpListener,
    pub grpc: TcpListener,
}

/// A service whose stores are open. Dropping it ends its background work.
pub struct Started {
    config: Config,
    host: Host,
    app: App,
    _stop_on_drop: DropGuard,
}

impl Server {
    /// Reads all of a service's settings. Call [`Settings::finish`] afterwards to learn of bad ones.
    pub fn configure<S: Service>(settings: &Settings) -> Self {
        let config = Config::read(settings, S::PORT);
        let service = S::configure(settings);
        let metrics = Arc::<Metrics>::default();
        let host = Host {
            name: S::NAME,
            about: S::ABOUT,
            data_dir: config.data_dir.clone(),
            limits: config.limits,
            call_time: config.limits.tool_timeout,
            mail: None,
            budget: Budget::new(&config.limits, metrics.refusals.clone()),
            metrics,
            tokens: None,
            address: config.address.clone(),
            content: config.content,
            draining: CancellationToken::new(),
            stopping: CancellationToken::new(),
        };
        let start = Box::new(|host: Host| async move { service.start(&host).await }.boxed());
        Self { config, host, start }
    }

    pub fn name(&self) -> &'static str {
        self.host.name
    }

    /// Binds the configured ports.
    pub async fn bind(&self) -> anyhow::Result<Listeners> {
        Ok(Listeners {
            http: bind(self.name(), "HTTP", self.config.http_address).await?,
            grpc: bind(self.name(), "gRPC", self.config.grpc_address).await?,
        })
    }

    pub async fn start(self) -> anyhow::Result<Started> {
        let Self { config, mut host, start } = self;
        if config.access.is_required {
            host.tokens = Some(Arc::new(Tokens::new(&shared_secret(&config, &host)?)?));
        }
        let stop_on_drop = host.stopping.clone().drop_guard();
        let app =
            start(host.clone()).await.with_context(|| format!("{} cannot start", host.name))?;
        host.mail.clone_from(&app.mail);
        if app.times_own_calls {
            host.call_time = host.limits.longest_call;
        }
        Ok(Started { config, host, app, _stop_on_drop: stop_on_drop })
    }
}

impl Started {
    /// Serves HTTP and gRPC until `shutdown` resolves. It then turns unready, serves on for the
    /// drain delay, and lets running requests finish.
    pub async fn serve(
        self,
        listeners: Listeners,
        shutdown: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let secret = shared_secret(&self.config, &self.host)?;
        let Self { config, host, mut app, .. } = self;
        app.checks.push(Arc::new(Draining(host.draining.clone())));
        let (last_work, closing) = (app.last_work.take(), app.closing.take());
        let relays = app.relays_routes;
        let gate = Arc::new(Gate::new(&host, config.access, &app)?);
        let routes = grpc::routes(&host, &mut app)?;
        let router = http::router(&host, app, config.guard, gate, &secret);
        let routes = grpc::guard(&host, routes, relays.then(|| router.clone()));
        let (http_address, grpc_address) =
            (listeners.http.local_addr()?, listeners.grpc.local_addr()?);
        tracing::info!(service = host.name, http = %http_address, grpc = %grpc_address, "listening");

        let serving = async {
            let load = Load::new(&host);
            let http = http::serve(listeners.http, router, &host, load.clone()).map(Ok);
            tokio::try_join!(http, grpc::serve(listeners.grpc, routes, &host, load))
        };
        let out_of_time = async {
            shutdown.await;
            host.draining.cancel();
            if !host.limits.drain_delay.is_zero() {
                tracing::info!(service = host.name, "draining");
                tokio::time::sleep(host.limits.drain_delay).await;
            }
            host.stopping.cancel();
            tokio::time::sleep(host.limits.shutdown_timeout).await;
        };
        tokio::select! {
            outcome = serving => { outcome?; }
            () = out_of_time => tracing::warn!(service = host.name, "requests were still running"),
        }
        finish(last_work).await;
        finish(closing).await;
        tracing::info!(service = host.name, "stopped");
        Ok(())
    }

    /// Serves MCP on standard input and output. The future ends once the input has ended and every
    /// request has been answered. It needs the service to be kept, or to be serving, meanwhile.
    pub fn serve_stdio(&self) -> impl Future<Output = ()> + use<> {
        let timeout = self.app.mcp_timeout.unwrap_or(self.host.call_time);
        let host = Host { stopping: self.host.stopping(), ..self.host.clone() };
        let handler =
            mcp::ToolsetHandler::new(&host, self.app.tools.clone(), timeout).for_local_user();
        mcp::serve_stdio(
            handler,
            mcp::ListChanges::of(&*self.app.tools),
            host.limits.request_bytes,
            host.budget,
            host.stopping,
        )
    }

    /// Ends a service that has served only standard input and output.
    pub async fn stop(mut self) {
        finish(self.app.last_work.take()).await;
        self.host.stopping.cancel();
        finish(self.app.closing.take()).await;
    }
}

async fn finish(last_work: Option<LastWork>) {
    if let Some(work) = last_work
        && tokio::time::timeout(LONGEST_LAST_WORK, work()).await.is_err()
    {
        tracing::warn!("the service's last work did not end in time");
    }
}

fn shared_secret(config: &Config, host: &Host) -> anyhow::Result<SecretString> {
    let kept = || host.kept_secret(secret::FILE).context("TOOLYARD_SECRET is not set");
    config.secret.clone().map_or_else(kept, Ok)
}

async fn bind(service: &str, protocol: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => anyhow!(
            "{service} cannot serve {protocol} on {address}: port {} is already in use. Stop the \
             program that holds it, or choose other ports with --port-offset",
            address.port()
        ),
        _ => anyhow!("{service} cannot serve {protocol} on {address}: {error}"),
    })
}
