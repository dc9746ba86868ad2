use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
};

/// How long a server has been silent when its reply counts as whole.
const QUIET: Duration = Duration::from_millis(50);

/// Where an exchange breaks. A fraction says how much of the request or the reply gets through.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cut {
    /// Nothing listens.
    BeforeSending,
    WhileSending(f64),
    AfterSending,
    MidReply(f64),
}

/// A TCP relay that breaks the one exchange whose request holds a mark.
pub(crate) struct Cutter {
    pub(crate) address: SocketAddr,
    upstream: SocketAddr,
    plan: Plan,
    listening: Option<JoinHandle<()>>,
}

type Plan = Arc<Mutex<Option<(String, Cut)>>>;

impl Cutter {
    pub(crate) async fn to(upstream: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, plan) = (listener.local_addr().unwrap(), Plan::default());
        let listening = Some(tokio::spawn(listen(listener, upstream, plan.clone())));
        Self { address, upstream, plan, listening }
    }

    pub(crate) async fn arm(&mut self, mark: &str, cut: Cut) {
        *self.plan.lock().unwrap() = Some((mark.to_owned(), cut));
        if let Some(listening) = self.listening.take_if(|_| matches!(cut, Cut::BeforeSending)) {
            listening.abort();
            listening.await.unwrap_err();
            // The client sees its idle connections close.
            tokio::time::sleep(QUIET).await;
        }
    }

    /// Says whether the cut was made.
    pub(crate) async fn mend(&mut self) -> bool {
        let was_made = self.plan.lock().unwrap().take().is_none() || self.listening.is_none();
        if self.listening.is_none() {
            let listener = TcpListener::bind(self.address).await.unwrap();
            self.listening = Some(tokio::spawn(listen(listener, self.upstream, self.plan.clone())));
        }
        was_made
    }
}

async fn listen(listener: TcpListener, upstream: SocketAddr, plan: Plan) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        connections.spawn(relay(client, TcpStream::connect(upstream).await.unwrap(), plan.clone()));
    }
}

async fn relay(mut client: TcpStream, mut server: TcpStream, plan: Plan) -> std::io::Result<()> {
    let (mut request, mut reply) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let (mark, cut) = loop {
        tokio::select! {
            read = client.read(&mut request) => {
                let piece = &request[..read?];
                if piece.is_empty() {
                    return Ok(());
                }
                let planned = plan.lock().unwrap().take_if(|(mark, _)| holds(piece, mark));
                if let Some(planned) = planned {
                    request = piece.to_vec();
                    break planned;
                }
                server.write_all(piece).await?;
            }
            read = server.read(&mut reply) => match read? {
                0 => return Ok(()),
                size => client.write_all(&reply[..size]).await?,
            },
        }
    };
    let part =
        |bytes: &[u8], fraction: f64| bytes[..(bytes.len() as f64 * fraction) as usize].to_vec();
    if let Cut::WhileSending(fraction) = cut {
        return server.write_all(&part(&request, fraction)).await;
    }
    server.write_all(&request).await?;
    // The reply repeats the mark. It is held back while the rest of the request passes.
    let mut whole = Vec::new();
    loop {
        tokio::select! {
            Ok(size @ 1..) = client.read(&mut request) => server.write_all(&request[..size]).await?,
            Ok(size @ 1..) = server.read(&mut reply) => whole.extend(&reply[..size]),
            () = tokio::time::sleep(QUIET), if holds(&whole, &mark) => break,
            else => break,
        }
    }
    match cut {
        Cut::MidReply(fraction) => client.write_all(&part(&whole, fraction)).await,
        _ => Ok(()),
    }
}

fn holds(bytes: &[u8], mark: &str) -> bool {
    memchr::memmem::find(bytes, mark.as_bytes()).is_some()
}
