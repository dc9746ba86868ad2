//! Every message, field, value and method of the release keeps its name, number and type.

use std::collections::BTreeSet;

use prost::Message;
use prost_types::FileDescriptorSet;

#[test]
fn the_protos_only_grow() {
    let (released, mut current) = (descriptors(toolyard_proto::RELEASED), current());
    assert_eq!(missing(&released, &current), [""; 0]);

    let file = current.file.iter_mut().find(|file| file.name().ends_with("tools.proto")).unwrap();
    file.message_type[0].field[0].number = Some(99);
    file.enum_type[0].value.remove(1);
    file.service[0].method[0].server_streaming = Some(true);
    assert_eq!(missing(&released, &current).len(), 3);
}

fn current() -> FileDescriptorSet {
    descriptors(toolyard_proto::DESCRIPTORS)
}

fn descriptors(encoded: &[u8]) -> FileDescriptorSet {
    FileDescriptorSet::decode(encoded).unwrap()
}

fn missing(then: &FileDescriptorSet, now: &FileDescriptorSet) -> Vec<String> {
    parts(then).difference(&parts(now)).cloned().collect()
}

fn parts(set: &FileDescriptorSet) -> BTreeSet<String> {
    let mut parts = BTreeSet::new();
    for file in &set.file {
        for message in &file.message_type {
            parts.insert(format!("{}.{}", file.package(), message.name()));
            for field in &message.field {
                let group = field.oneof_index.map(|at| message.oneof_decl[at as usize].name());
                let shape = (field.number, field.label, field.r#type, field.type_name(), group);
                parts.insert(format!("{}.{} {shape:?}", message.name(), field.name()));
            }
        }
        for kind in &file.enum_type {
            parts.extend(kind.value.iter().map(|value| format!("{} {value:?}", kind.name())));
        }
        for service in &file.service {
            parts.extend(service.method.iter().map(|it| format!("{} {it:?}", service.name())));
        }
    }
    parts
}
