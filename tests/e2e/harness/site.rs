use std::{fs::File, net::TcpListener, ops::Deref, path::Path};

use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tempfile::TempDir;

use super::{Client, Launch, Process, open_meteo, serve_mock};

const PORTS: [(&str, u16); 6] = [
    ("backend", 8000),
    ("mcp-knowledge", 8001),
    ("gateway", 8080),
    ("mcp-users", 8090),
    ("mcp-math", 9000),
    ("mcp-utility", 9001),
];

/// One deployment's place: a data folder, a set of ports, and the settings that its programs share.
pub(crate) struct Site {
    folder: TempDir,
    offset: u16,
    settings: Vec<(String, String)>,
    /// The command that each program is run through, if any.
    wrapper: Vec<String>,
    _ports_lock: File,
}

/// `toolyard up --samples`, running. It is also its [`Site`].
pub(crate) struct Stack {
    pub(crate) process: Process,
    pub(crate) backend: Client,
    pub(crate) gateway: Client,
    pub(crate) site: Site,
}

impl Site {
    pub(crate) fn new() -> Self {
        let (offset, lock) = reserve_ports();
        let site = Self {
            folder: TempDir::new().unwrap(),
            offset,
            settings: Vec::new(),
            wrapper: Vec::new(),
            _ports_lock: lock,
        };
        let nowhere = serve_mock(axum::Router::new());
        let weather = serve_mock(open_meteo::router());
        let (home, data) = (site.path().to_owned(), site.path().join("data"));
        site.with("TOOLYARD_PORT_OFFSET", offset)
            .with("HOME", home.display())
            .with("TOOLYARD_DATA_DIR", data.display())
            .with("TOOLYARD_MODEL_DIR", std::env::var("TOOLYARD_MODEL_DIR").unwrap_or_default())
            .with("TOOLYARD_MODEL_URL", nowhere)
            .with("TOOLYARD_WEATHER_URL", &weather)
            .with("TOOLYARD_GEOCODING_URL", weather)
    }

    /// Sets an environment variable for every program of this site.
    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.push((name.to_owned(), value.to_string()));
        self
    }

    /// Lets each program allocate 1 GiB, past which it aborts.
    pub(crate) fn capped(self) -> Self {
        // The limit counts what is reserved, and mimalloc would reserve a gigabyte at once.
        self.with("MIMALLOC_ARENA_RESERVE", "32MiB").through(&[
            "/bin/sh",
            "-c",
            r#"ulimit -c 0 && ulimit -d 1048576 && exec "$0" "$@""#,
        ])
    }

    /// Runs each program by `command`, which must replace itself with its further arguments.
    pub(crate) fn through(mut self, command: &[&str]) -> Self {
        self.wrapper.extend(command.iter().map(ToString::to_string));
        self
    }

    /// Gives the site a new PostgreSQL database, in which nothing has been migrated.
    pub(crate) async fn with_postgres(self) -> Self {
        let server = std::env::var("DATABASE_URL").expect("run this by scripts/with-postgres.sh");
        let name = format!("site_{}", uuid::Uuid::new_v4().simple());
        let mut connection = PgConnection::connect(&server).await.unwrap();
        connection.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
        self.with("DATABASE_URL", Url::parse(&server).unwrap().join(&name).unwrap())
    }

    /// All sites share the one database that Neo4j's community edition has.
    pub(crate) fn with_neo4j(self) -> Self {
        ["NEO4J_URI", "NEO4J_USER", "NEO4J_PASSWORD"].into_iter().fold(self, |site, name| {
            site.with(name, std::env::var(name).expect("run this by scripts/with-neo4j.sh"))
        })
    }

    pub(crate) fn setting(&self, name: &str) -> &str {
        &self.settings.iter().rfind(|(set, _)| set == name).unwrap().1
    }

    /// A scratch folder, which is also the programs' working folder.
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn port(&self, service: &str) -> u16 {
        PORTS.iter().find(|(name, _)| *name == service).unwrap().1 + self.offset
    }

    pub(crate) fn client(&self, service: &str) -> Client {
        Client::new(format!("http://127.0.0.1:{}", self.port(service)))
    }

    /// One of the built programs, with no environment but this site's.
    pub(crate) fn program(&self, name: &str, args: &[&str]) -> Launch {
        Launch::new(&self.wrapper, name, args, self.path(), &self.settings)
    }

    pub(crate) fn toolyard(&self, args: &[&str]) -> Launch {
        self.program("toolyard", args)
    }

    /// Starts a service's own binary, and waits until it listens.
    pub(crate) async fn serve(&self, service: &str) -> Process {
        self.program(service, &[]).start(service).await
    }

    pub(crate) async fn up(self) -> Stack {
        let process = self.toolyard(&["up", "--samples"]).start_until("Toolyard is up").await;
        Stack {
            process,
            backend: self.client("backend"),
            gateway: self.client("gateway"),
            site: self,
        }
    }
}

impl Deref for Stack {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

/// Finds an offset whose ports no other test, in any process, is using. The offsets keep all ports
/// apart, and below the range from which the system picks.
fn reserve_ports() -> (u16, File) {
    let offsets =
        (0..10).flat_map(|hundreds| (0..5).map(move |pair| 3000 + 100 * hundreds + 2 * pair));
    let mut free = offsets.filter_map(|offset| {
        let lock = File::create(std::env::temp_dir().join(format!("toolyard-test-ports-{offset}")))
            .ok()?;
        lock.try_lock().ok()?;
        let mut ports = PORTS.iter().flat_map(|(_, port)| [port + offset, port + offset + 10_000]);
        ports.all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok()).then_some((offset, lock))
    });
    free.next().expect("no ports are free; run fewer tests at once")
}
