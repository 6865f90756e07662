//! The web page's files. They hold no data, so they need no token.

use axum::{Router, http::header, routing::get};

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Each file's path, type and text.
const FILES: [(&str, &str, &str); 13] = [
    ("/", "text/html; charset=utf-8", include_str!("../page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("../page/style.css")),
    ("/page/icon.svg", "image/svg+xml", include_str!("../page/icon.svg")),
    ("/page/main.js", SCRIPT, include_str!("../page/main.js")),
    ("/page/api.js", SCRIPT, include_str!("../page/api.js")),
    ("/page/address.js", SCRIPT, include_str!("../page/address.js")),
    ("/page/dom.js", SCRIPT, include_str!("../page/dom.js")),
    ("/page/format.js", SCRIPT, include_str!("../page/format.js")),
    ("/page/nodes.js", SCRIPT, include_str!("../page/nodes.js")),
    ("/page/lists.js", SCRIPT, include_str!("../page/lists.js")),
    ("/page/charts.js", SCRIPT, include_str!("../page/charts.js")),
    ("/page/node.js", SCRIPT, include_str!("../page/node.js")),
    ("/page/views.js", SCRIPT, include_str!("../page/views.js")),
];

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        router.route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }))
    })
}
