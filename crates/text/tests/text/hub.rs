//! Model files against a mock hub on loopback.

use std::fs;
use std::time::Duration;

use cross_text::Hub;
use tempfile::TempDir;
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

const MODEL: &str = "acme/tiny";
const CONFIG: &str = "/acme/tiny/resolve/main/config.json";

async fn mock_hub() -> (MockServer, Hub, TempDir) {
    let (server, cache) = (MockServer::start().await, TempDir::new().unwrap());
    let patience = Duration::from_secs(30);
    let hub = Hub { offline: false, endpoint: Some(server.uri()), cache: cache.path().into(), patience };
    (server, hub, cache)
}

fn config() -> ResponseTemplate {
    ResponseTemplate::new(200)
        .insert_header("etag", "\"abc\"")
        .insert_header("x-repo-commit", "1".repeat(40).as_str())
        .insert_header("x-linked-size", "8")
        .set_body_string("{\"a\": 1}")
}

async fn requests(server: &MockServer) -> usize {
    server.received_requests().await.unwrap().len()
}

#[tokio::test]
async fn a_second_run_makes_no_request_even_for_an_absent_file() {
    let (server, hub, _cache) = mock_hub().await;
    Mock::given(path(CONFIG)).respond_with(config()).mount(&server).await;
    let run = |hub: &Hub| {
        assert_eq!(fs::read_to_string(hub.file(MODEL, None, "config.json").unwrap()).unwrap(), "{\"a\": 1}");
        assert_eq!(hub.optional_file(MODEL, None, "1_Pooling/config.json").unwrap(), None);
    };
    run(&hub);
    let first = requests(&server).await;
    run(&hub);
    run(&Hub { offline: true, ..hub });
    assert_eq!(requests(&server).await, first);
}

#[tokio::test]
async fn a_miss_offline_names_the_file_and_the_remedy() {
    let (server, hub, _cache) = mock_hub().await;
    let error = Hub { offline: true, ..hub }.optional_file(MODEL, None, "config.json").unwrap_err().to_string();
    assert!(error.contains("config.json of acme/tiny") && error.contains("without --offline"), "{error}");
    assert_eq!(requests(&server).await, 0);
}

#[tokio::test]
async fn a_folder_is_a_model_and_a_mistyped_one_is_not_sent_to_the_hub() {
    let (server, hub, folder) = mock_hub().await;
    fs::write(folder.path().join("config.json"), "{}").unwrap();
    let model = folder.path().to_str().unwrap();
    assert_eq!(hub.file(model, None, "config.json").unwrap(), folder.path().join("config.json"));
    assert!(hub.file(model, None, "tokenizer.json").unwrap_err().to_string().contains("no tokenizer.json"));
    for mistyped in ["./secret", "/home/ann/secret", "secret", "a/b/c"] {
        assert!(hub.file(mistyped, None, "config.json").unwrap_err().to_string().contains("neither a folder"));
    }
    assert_eq!(requests(&server).await, 0);
}

#[tokio::test]
async fn a_broken_transfer_is_tried_again_and_never_kept() {
    let (server, hub, _cache) = mock_hub().await;
    Mock::given(method("HEAD")).respond_with(ResponseTemplate::new(503)).up_to_n_times(1).mount(&server).await;
    Mock::given(method("GET")).respond_with(config().set_body_string("{\"a\"")).up_to_n_times(4).mount(&server).await;
    Mock::given(path(CONFIG)).respond_with(config()).mount(&server).await;

    let error = format!("{:#}", hub.file(MODEL, None, "config.json").unwrap_err());
    assert!(error.contains("8 bytes") && error.contains("in a folder"), "{error}");
    assert_eq!(fs::read_dir(hub.cache.join("models--acme--tiny/blobs")).unwrap().count(), 0);
    assert_eq!(fs::read_to_string(hub.file(MODEL, None, "config.json").unwrap()).unwrap(), "{\"a\": 1}");
}

#[tokio::test]
async fn a_silent_hub_is_given_up_on() {
    let (server, hub, _cache) = mock_hub().await;
    Mock::given(path(CONFIG)).respond_with(config().set_delay(Duration::from_secs(600))).mount(&server).await;
    let error = Hub { patience: Duration::from_millis(100), ..hub }.file(MODEL, None, "config.json").unwrap_err();
    assert!(format!("{error:#}").contains("sent nothing"), "{error:#}");
}
