//! `cross models`

use anyhow::Result;
use cross_models::registry;
use cross_report::Table;
use serde_json::json;

use crate::app::App;

pub fn run(app: &App) -> Result<()> {
    if app.json {
        let entries =
            registry().into_iter().map(|entry| json!({"name": entry.name, "kind": entry.kind(), "about": entry.about}));
        return app.print_json(&entries.collect::<Vec<_>>());
    }
    let mut table = Table::new(["name", "kind", "about"]);
    for entry in registry() {
        table.row([entry.name, entry.kind(), entry.about]);
    }
    app.print(format!(
        "{table}\n\n`cross train --model NAME` trains one alone, and `--backbone NAME` trains CROSS over a backbone."
    ))
}
