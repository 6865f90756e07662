//! A running `cross serve`, and a client for it.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::sandbox::{Sandbox, assert_says};

pub const JSON: &str = "Content-Type: application/json\r\n";

pub struct Served {
    process: Child,
    stdout: BufReader<ChildStdout>,
    stderr: NamedTempFile,
    /// Such as `127.0.0.1:8700`.
    pub address: String,
    /// What every request carries.
    pub token: Option<String>,
}

impl Served {
    /// Serves on a free port. Unless `options` speak of a token, requests carry the one that the server made.
    pub fn start(sandbox: &Sandbox, options: &str) -> Served {
        let served = Served::spawn(&mut sandbox.command(&format!("serve {options} --port 0")));
        if options.contains("-token") { served } else { served.with_made_token() }
    }

    /// Runs a `serve` command, and waits for its address. Requests carry no token.
    pub fn spawn(command: &mut Command) -> Served {
        let stderr = NamedTempFile::new().unwrap();
        let mut process = command.stdout(Stdio::piped()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        let mut served = Served { process, stdout, stderr, address: String::new(), token: None };
        served.address = format!("127.0.0.1:{}", served.line_after("http://127.0.0.1:"));
        served
    }

    /// Takes the token from the link on the second line.
    pub fn with_made_token(mut self) -> Served {
        self.token = Some(self.line_after(&format!("http://{}/#token=", self.address)));
        self
    }

    fn line_after(&mut self, start: &str) -> String {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        assert!(line.starts_with(start), "{line}\n{}", fs::read_to_string(&self.stderr).unwrap());
        line[start.len()..].trim().to_owned()
    }

    /// Ends the server, and returns what it printed that has not been read, on either stream.
    pub fn kill(mut self) -> String {
        self.process.kill().unwrap();
        std::io::read_to_string(&mut self.stdout).unwrap() + &fs::read_to_string(&self.stderr).unwrap()
    }

    /// The status and the body. `headers` are whole lines, and may name another `Host`.
    pub fn send(&self, request: &str, headers: &str, body: &str) -> (u16, String) {
        let response = self.exchange(request, headers, body);
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    /// The whole response, with its headers.
    pub fn exchange(&self, request: &str, headers: &str, body: &str) -> String {
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        let token = self.token.as_ref().map_or(String::new(), |token| format!("Authorization: Bearer {token}\r\n"));
        let length = body.len();
        let text = format!(
            "{request} HTTP/1.1\r\n{host}{token}{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    pub fn post(&self, route: &str, body: &Value) -> (u16, String) {
        self.send(&format!("POST /v1/{route}"), JSON, &body.to_string())
    }

    #[track_caller]
    pub fn ask(&self, route: &str, body: Value) -> Value {
        let (status, answer) = self.post(route, &body);
        assert_eq!(status, 200, "{answer}");
        serde_json::from_str(&answer).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, route: &str, body: Value, phrase: &str) {
        let (found, answer) = self.post(route, &body);
        assert_eq!(found, status, "{answer}");
        assert_says(serde_json::from_str::<Value>(&answer).unwrap()["error"].as_str().unwrap(), phrase);
    }
}

impl Drop for Served {
    /// This is `kill -9`.
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
