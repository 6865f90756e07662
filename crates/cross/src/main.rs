//! The `cross` binary.

use std::process::ExitCode;

// Training allocates and frees large tensors at every step, and the system allocator returns each to the kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cross_cli::main(&cross::RESOURCES, std::env::args_os()).into()
}
