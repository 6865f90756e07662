//! HTTP routes and a web page over an engine.
