//! The `kubectl outrigger` plugin, which executes the `outrigger` binary in the same directory.

use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

fn main() -> ExitCode {
    let program =
        env::current_exe().map_or_else(|_| "outrigger".into(), |own| own.with_file_name("outrigger"));
    let error = Command::new(&program).arg0("kubectl outrigger").args(env::args_os().skip(1)).exec();
    eprintln!("error: cannot run {}: {error}", program.display());
    ExitCode::FAILURE
}
