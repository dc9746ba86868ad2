//! The doors that the runtime gives every service.

mod bridge;
mod calls;
mod guard;
mod hostile;
mod plain_calls;
mod requests;
mod sessions;
mod stdio;
mod wire;
mod workshop;
