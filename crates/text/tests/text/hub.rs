//! Model files against a mock hub on loopback.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_text::Hub;
use tempfile::TempDir;
use wiremock::{
    Mock, MockServer, ResponseTemplate,
    matchers::{any, method, path, path_regex},
};

const MODEL: &str = "acme/tiny";
const CONFIG: &str = "/acme/tiny/resolve/main/config.json";
const COMMIT: &str = "1111111111111111111111111111111111111111";
const BODY: &str = "{\"a\": 1}";

fn hub_at(endpoint: String) -> (Hub, TempDir) {
    let cache = TempDir::new().unwrap();
    let patience = Duration::from_secs(30);
    (Hub { offline: false, endpoint, token: None, cache: cache.path().into(), patience }, cache)
}

async fn mock_hub() -> (MockServer, Hub, TempDir) {
    let server = MockServer::builder().start().await;
    let (hub, cache) = hub_at(server.uri());
    (server, hub, cache)
}

fn described(status: u16) -> ResponseTemplate {
    ResponseTemplate::new(status)
        .insert_header("x-linked-etag", "\"abc\"")
        .insert_header("x-repo-commit", COMMIT)
        .insert_header("x-linked-size", "8")
}

fn config() -> ResponseTemplate {
    described(200).set_body_string(BODY)
}

fn read(hub: &Hub, revision: Option<&str>) -> Result<String> {
    Ok(fs::read_to_string(hub.file(MODEL, revision, "config.json", &Silent)?)?)
}

fn failure(hub: &Hub) -> String {
    format!("{:#}", read(hub, None).unwrap_err())
}

async fn requests(server: &MockServer) -> usize {
    server.received_requests().await.unwrap().len()
}

#[tokio::test]
async fn a_second_run_makes_no_request_even_for_an_absent_file() {
    let (server, hub, _cache) = mock_hub().await;
    Mock::given(path(CONFIG)).respond_with(config()).mount(&server).await;
    let run = |hub: &Hub| {
        assert_eq!(read(hub, None).unwrap(), BODY);
        assert_eq!(hub.optional_file(MODEL, None, "1_Pooling/config.json", &Silent).unwrap(), None);
    };
    run(&hub);
    let first = requests(&server).await;
    run(&hub);
    // The Python clients' layout.
    let folder = hub.cache.join("models--acme--tiny");
    assert_eq!(fs::read_to_string(folder.join("refs/main")).unwrap(), COMMIT);
    #[cfg(unix)]
    assert_eq!(
        fs::read_link(folder.join("snapshots").join(COMMIT).join("config.json")).unwrap(),
        Path::new("../../blobs/abc")
    );
    run(&Hub { offline: true, ..hub });
    assert_eq!(requests(&server).await, first);
}

#[tokio::test]
async fn a_miss_offline_names_the_file_and_the_remedy() {
    let (server, hub, _cache) = mock_hub().await;
    let error = failure(&Hub { offline: true, ..hub });
    assert!(error.contains("config.json of acme/tiny") && error.contains("without `offline`"), "{error}");
    assert_eq!(requests(&server).await, 0);
}

#[tokio::test]
async fn a_folder_is_a_model_and_a_mistyped_one_is_not_sent_to_the_hub() {
    let (server, hub, folder) = mock_hub().await;
    fs::write(folder.path().join("config.json"), "{}").unwrap();
    let model = folder.path().to_str().unwrap();
    let file = |model, name| hub.file(model, None, name, &Silent).map_err(|error| format!("{error:#}"));
    assert_eq!(file(model, "config.json").unwrap(), folder.path().join("config.json"));
    assert!(file(model, "tokenizer.json").unwrap_err().contains("no tokenizer.json"));
    for mistyped in ["./secret", "/home/ann/secret", "secret", "a/b/c"] {
        assert!(file(mistyped, "config.json").unwrap_err().contains("neither a folder"));
    }
    assert!(file(MODEL, "../other.json").unwrap_err().contains("inside the repository"));
    assert_eq!(requests(&server).await, 0);
}

#[tokio::test]
async fn a_file_of_the_wrong_size_is_never_kept() {
    let (server, hub, _cache) = mock_hub().await;
    Mock::given(method("HEAD")).respond_with(ResponseTemplate::new(503)).up_to_n_times(1).mount(&server).await;
    Mock::given(method("GET")).respond_with(config().set_body_string("{\"a\"")).up_to_n_times(4).mount(&server).await;
    Mock::given(path(CONFIG)).respond_with(config()).mount(&server).await;

    let error = failure(&hub);
    assert!(error.contains("8 bytes") && error.contains("in a folder"), "{error}");
    assert_eq!(fs::read_dir(hub.cache.join("models--acme--tiny/blobs")).unwrap().count(), 0);
    assert_eq!(read(&hub, None).unwrap(), BODY);
}

#[tokio::test]
async fn a_silent_hub_is_given_up_on() {
    let (server, hub, _cache) = mock_hub().await;
    Mock::given(path(CONFIG)).respond_with(config().set_delay(Duration::from_secs(600))).mount(&server).await;
    let error = failure(&Hub { patience: Duration::from_millis(100), ..hub });
    assert!(error.contains("sent nothing"), "{error}");
}

#[tokio::test]
async fn a_passing_404_is_not_remembered() {
    let (server, hub, _cache) = mock_hub().await;
    assert!(read(&hub, Some(COMMIT)).is_err());
    assert_eq!(hub.optional_file(MODEL, Some(COMMIT), "modules.json", &Silent).unwrap(), None);

    // 0.1.0 left such a marker after any 404.
    let markers = hub.cache.join("models--acme--tiny/.no_exist").join(COMMIT);
    assert!(!markers.exists());
    fs::create_dir_all(&markers).unwrap();
    fs::write(markers.join("config.json"), "").unwrap();
    Mock::given(path_regex("modules")).respond_with(ResponseTemplate::new(404)).up_to_n_times(1).mount(&server).await;
    Mock::given(any()).respond_with(config()).mount(&server).await;
    assert_eq!(read(&hub, Some(COMMIT)).unwrap(), BODY);
    assert!(hub.optional_file(MODEL, Some(COMMIT), "modules.json", &Silent).unwrap().is_some());
}

#[tokio::test]
async fn a_large_file_comes_from_its_storage_which_never_sees_the_token() {
    let (server, hub, _cache) = mock_hub().await;
    let storage = MockServer::builder().start().await;
    let renamed = ResponseTemplate::new(307).insert_header("location", "/acme/renamed/resolve/main/config.json");
    let stored =
        described(302).insert_header("location", format!("{}/abc", storage.uri())).insert_header("x-xet-hash", "f");
    Mock::given(path(CONFIG)).respond_with(renamed).mount(&server).await;
    Mock::given(path_regex("renamed")).respond_with(stored).mount(&server).await;
    Mock::given(any()).respond_with(ResponseTemplate::new(200).set_body_string(BODY)).mount(&storage).await;

    assert_eq!(read(&Hub { token: Some("made-up".into()), ..hub }, None).unwrap(), BODY);
    for request in server.received_requests().await.unwrap() {
        assert!(request.url.path().contains("/resolve/") && request.headers["authorization"] == "Bearer made-up");
    }
    let [request] = &storage.received_requests().await.unwrap()[..] else { panic!("one request was expected") };
    assert!(!request.headers.contains_key("authorization"));
}

#[test]
fn a_line_that_keeps_breaking_delivers_each_byte_once() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (hub, _cache) = hub_at(format!("http://{}", listener.local_addr().unwrap()));
    let (sender, starts) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let range =
                lines.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
            let start: usize = range.unwrap_or(0);
            let status = if start > 0 { 206 } else { 200 };
            let head =
                format!("HTTP/1.1 {status} X\r\nconnection: close\r\netag: \"abc\"\r\nx-repo-commit: {COMMIT}\r\n");
            let size = format!("content-length: {}\r\ncontent-range: bytes {start}-7/8\r\n\r\n", 8 - start);
            let is_get = lines[0].starts_with("GET");
            if is_get {
                sender.send(start).unwrap();
            }
            stream.write_all((head + &size + &BODY[start..start + usize::from(is_get)]).as_bytes()).unwrap();
        }
    });
    assert_eq!(read(&hub, None).unwrap(), BODY);
    assert_eq!(Vec::from_iter(starts.try_iter()), Vec::from_iter(0..8));
}

#[tokio::test]
async fn a_second_process_waits_for_the_first_ones_download() {
    /// Plays the first process, which ends its download once the second says that it waits.
    struct First<'a>(Mutex<Option<fs::File>>, &'a Path);
    impl Progress for First<'_> {
        fn start(&self, _: &str, _: u64) {}
        fn advance(&self, _: u64) {}
        fn note(&self, message: &str) {
            assert!(message.starts_with("Waiting for another process"), "{message}");
            fs::create_dir_all(self.1).unwrap();
            fs::write(self.1.join("abc"), "its copy").unwrap();
            self.0.lock().unwrap().take();
        }
    }
    let (server, hub, _cache) = mock_hub().await;
    Mock::given(method("HEAD")).respond_with(config()).mount(&server).await;
    let locks = hub.cache.join(".locks/models--acme--tiny");
    fs::create_dir_all(&locks).unwrap();
    let lock = fs::File::create(locks.join("abc.lock")).unwrap();
    lock.lock().unwrap();
    let blobs = hub.cache.join("models--acme--tiny/blobs");
    let file = hub.file(MODEL, None, "config.json", &First(Mutex::new(Some(lock)), &blobs)).unwrap();
    assert_eq!(fs::read_to_string(file).unwrap(), "its copy");
}
