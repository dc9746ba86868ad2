//! Compiles the protos with protox, so that building needs no `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};

const PACKAGE: &str = ".toolyard.v1.";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let (released, released_out) = compile("released", "released")?;
    let (current, current_out) = compile(".", "current")?;
    let generator = |out| tonic_prost_build::configure().bytes(".").out_dir(out);

    let mut sharing = generator(current_out);
    for file in &released.file {
        let messages = file.message_type.iter().map(DescriptorProto::name);
        let names = messages.chain(file.enum_type.iter().map(EnumDescriptorProto::name));
        for name in names.filter(|name| is_unchanged(name, &released, &current)) {
            sharing = sharing.extern_path(format!("{PACKAGE}{name}"), format!("crate::v1::{name}"));
        }
    }
    sharing.compile_fds(current)?;
    Ok(generator(released_out).compile_fds(released)?)
}

/// The descriptors of the files under `root`, and the folder for what is made of them.
fn compile(root: &str, name: &str) -> Result<(FileDescriptorSet, PathBuf)> {
    println!("cargo::rerun-if-changed={root}/toolyard");
    let files = fs::read_dir(format!("{root}/toolyard/v1"))?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, [root])?;
    let out = PathBuf::from(env::var("OUT_DIR")?).join(name);
    fs::create_dir_all(&out)?;
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    Ok((descriptors, out))
}

/// Whether a type is as it was released, with all the types of its fields.
fn is_unchanged(name: &str, released: &FileDescriptorSet, current: &FileDescriptorSet) -> bool {
    let [then, now] = [released, current].map(|set| {
        let mut messages = set.file.iter().flat_map(|file| &file.message_type);
        let mut enums = set.file.iter().flat_map(|file| &file.enum_type);
        (messages.find(|it| it.name() == name), enums.find(|it| it.name() == name))
    });
    let fields = then.0.into_iter().flat_map(|message| &message.field);
    let mut used = fields.filter_map(|field| field.type_name().strip_prefix(PACKAGE));
    then == now && used.all(|name| is_unchanged(name, released, current))
}
