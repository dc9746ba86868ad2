fn main() -> std::process::ExitCode {
    toolyard_gateway::sandbox_if_asked()
        .unwrap_or_else(toolyard_runtime::main::<toolyard_gateway::Gateway>)
}
