//! A mock of an OpenAI-compatible server, on loopback.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::path_regex};

pub struct Server {
    mock: MockServer,
    runtime: Runtime,
}

/// A completion with none of the fields that some servers leave out.
pub fn completion(text: &str) -> ResponseTemplate {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    ResponseTemplate::new(200).set_body_json(json!({"choices": [{"message": {"content": text}}], "usage": usage}))
}

/// Answers with the prompt's last line, but for a built-in prompt's closing question.
pub fn echo(body: &Value) -> ResponseTemplate {
    completion(
        body["messages"][0]["content"]
            .as_str()
            .unwrap()
            .lines()
            .rfind(|line| !line.is_empty() && !line.contains("Answer in"))
            .unwrap(),
    )
}

impl Server {
    /// `respond` gets the number of earlier requests, and the request's body.
    pub fn new(respond: impl Fn(usize, &Value) -> ResponseTemplate + Send + Sync + 'static) -> Server {
        let (runtime, requests) = (Runtime::new().unwrap(), AtomicUsize::new(0));
        let mock = runtime.block_on(MockServer::builder().start());
        let respond =
            move |request: &Request| respond(requests.fetch_add(1, Ordering::SeqCst), &request.body_json().unwrap());
        runtime.block_on(
            Mock::given(path_regex("^(/api|/openai)?/v1/(chat/completions|embeddings)$"))
                .respond_with(respond)
                .mount(&mock),
        );
        Server { mock, runtime }
    }

    pub fn echoing() -> Server {
        Server::new(|_, body| echo(body))
    }

    pub fn address(&self) -> String {
        self.mock.uri()
    }

    /// The options that choose this server.
    pub fn options(&self) -> String {
        options(&self.address())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.runtime.block_on(self.mock.received_requests()).unwrap()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests().iter().map(|request| request.body_json().unwrap()).collect()
    }

    /// The distinct `Authorization` headers, with the empty string for none.
    pub fn keys(&self) -> Vec<String> {
        let key =
            |request: &Request| request.headers.get("authorization").map_or("", |key| key.to_str().unwrap()).to_owned();
        let mut keys: Vec<_> = self.requests().iter().map(key).collect();
        keys.sort();
        keys.dedup();
        keys
    }

    pub fn prompts(&self) -> Vec<String> {
        let prompt = |request: &Request| request.body_json::<Value>().unwrap()["messages"][0]["content"].take();
        self.requests().iter().map(|request| prompt(request).as_str().unwrap().to_owned()).collect()
    }
}

pub fn options(address: &str) -> String {
    format!("--llm openai --base-url {address}/v1 --llm-model mock --set llm.backoff=0.001")
}
