//! A folder of its own for each test, and the binary run inside it.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use cross::data::Import;
use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox(TempDir);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and any folder above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Writes a table, and returns the import that reads it.
    pub fn table(&self, name: &str, contents: impl AsRef<[u8]>) -> Import {
        self.write(name, contents);
        Import::file(self.path(name))
    }

    /// `cross` with the words of `line` as arguments, unaffected by the developer's own workspace, data and key.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cross"));
        command.current_dir(self.0.path()).args(line.split_whitespace()).stdin(Stdio::null());
        for variable in ["CROSS_HOME", "CROSS_DATA_DIR", "CROSS_TOKEN", "OPENAI_API_KEY"] {
            command.env_remove(variable);
        }
        command
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Output {
        expect(0, &mut self.command(line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        expect(0, self.command(line).arg("--json")).json()
    }

    /// Starts a command and kills it after a while. Returns whether it was still running then.
    pub fn kill_after(&self, line: &str, delay: Duration) -> bool {
        let mut child = self.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(delay);
        child.kill().unwrap();
        !child.wait().unwrap().success()
    }

    /// Standard error of a command that must exit with `code`.
    #[track_caller]
    pub fn fails(&self, code: i32, line: &str) -> String {
        expect(code, &mut self.command(line)).stderr
    }
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stdout)
    }
}

/// Runs a command that must exit with `code`.
#[track_caller]
pub fn expect(code: i32, command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{stdout}\n{stderr}");
    Output { stdout, stderr }
}

#[track_caller]
pub fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "expected `{phrase}` in:\n{text}");
}
