//! The gRPC contract between Toolyard's services, generated from `toolyard/v1/*.proto`.

/// The contract as it was released, generated from `released/`.
///
/// A new field is no break on the wire, but is one for Rust code that builds the message. So these
/// types never change, and they still talk to every later service.
pub mod v1 {
    tonic::include_proto!("released/toolyard.v1");
}

/// The contract of this version, which the services use. What has not changed is [`v1`]'s own type.
#[doc(hidden)]
pub mod current {
    pub use crate::v1::*;

    tonic::include_proto!("current/toolyard.v1");
}

/// The encoded descriptors of every file, for the reflection service.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("current/descriptors");

/// The same for [`v1`].
#[doc(hidden)]
pub const RELEASED: &[u8] = tonic::include_file_descriptor_set!("released/descriptors");
