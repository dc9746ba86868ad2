//! Work on untrusted input, done in a child process so that a crash or a hang costs only that work.

use std::{
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};

const MAX_COMPLAINT_BYTES: usize = 16 << 10;

pub struct Output {
    pub status: ExitStatus,
    /// Cut one byte past its limit.
    pub reply: Vec<u8>,
    pub complaint: String,
}

impl Output {
    /// The words are those of Rust's allocator and of the system.
    pub fn ran_out_of_memory(&self) -> bool {
        let signs = ["memory allocation of", "temporarily unavailable"];
        signs.iter().any(|sign| self.complaint.contains(sign))
    }
}

/// The running executable, if it is `toolyard` or the `service` itself. Another would not know a
/// child's flag, and might start its own work a second time.
pub fn own_program(service: &str) -> Option<PathBuf> {
    let path = std::env::current_exe().ok()?;
    let name = path.file_name()?.to_str()?;
    let is_ours = name.starts_with("toolyard") || name.starts_with(service);
    // This link still leads to the running version after an upgrade has replaced the file.
    is_ours.then(|| if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { path })
}

/// A command with no environment, whose process ends when its handle is dropped.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    // One core for each child leaves the others to queries.
    command.env_clear().env("RAYON_NUM_THREADS", "1");
    // mimalloc would reserve a gigabyte at once, which counts against the memory limit.
    command.env("MIMALLOC_ARENA_RESERVE", "0");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Ctrl-C at the terminal is for the service, which lets running work finish.
    #[cfg(unix)]
    command.process_group(0);
    command.kill_on_drop(true);
    command
}

/// Sends `input`, and waits for the child's end.
pub async fn converse(mut child: Child, input: Vec<u8>, reply_limit: usize) -> io::Result<Output> {
    let pipe = child.stdin.take();
    let sending = async move {
        if let Some(mut pipe) = pipe {
            // If the child has died, its status says more than a broken pipe does.
            let _ = pipe.write_all(&input).await;
        }
    };
    let ((), reply, complaint) = tokio::join!(
        sending,
        read_past(child.stdout.take(), reply_limit),
        read_past(child.stderr.take(), MAX_COMPLAINT_BYTES),
    );
    let complaint = String::from_utf8_lossy(&complaint?).into_owned();
    Ok(Output { status: child.wait().await?, reply: reply?, complaint })
}

/// Reads to the end or to one byte past `limit`, and closes the pipe.
async fn read_past(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit as u64 + 1).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// For the child to call. The parent enforces the time limit, unless it was killed first.
pub fn end_after(timeout: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(timeout + Duration::from_secs(5));
        std::process::exit(1);
    });
}

/// For the child to call. It limits the heap rather than the address space, of which threads
/// reserve much that they never use.
#[cfg(target_os = "linux")]
pub fn restrict(memory: usize) -> io::Result<()> {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};

    let memory = getrlimit(Resource::RLIMIT_DATA)?.1.min(memory as _);
    setrlimit(Resource::RLIMIT_DATA, memory, memory)?;
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    Ok(setrlimit(Resource::RLIMIT_FSIZE, 0, 0)?)
}

#[cfg(not(target_os = "linux"))]
pub fn restrict(_memory: usize) -> io::Result<()> {
    Ok(())
}

/// For the child to call. It can then open no file and no socket.
#[cfg(target_os = "linux")]
pub fn forbid_new_files() -> io::Result<()> {
    Ok(nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE, 0, 0)?)
}

#[cfg(not(target_os = "linux"))]
pub fn forbid_new_files() -> io::Result<()> {
    Ok(())
}
