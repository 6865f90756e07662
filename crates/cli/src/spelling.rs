//! Options in the library's messages, as the command spells them.

use std::{collections::HashSet, sync::LazyLock};

use clap::{Command, CommandFactory};

use crate::Cli;

static FLAGS: LazyLock<HashSet<String>> = LazyLock::new(|| flags_of(&Cli::command()).into_iter().collect());

fn flags_of(command: &Command) -> Vec<String> {
    let own = command.get_arguments().filter_map(|option| Some(option.get_long()?.to_owned()));
    own.chain(command.get_subcommands().flat_map(flags_of)).collect()
}

/// Writes `time_zone=UTC` in backticks as --time-zone UTC. Users' values stand in double quotes, and stay as they are.
pub fn as_flags(message: &str) -> String {
    let (mut spelled, mut rest) = (String::new(), message);
    while let Some(start) = rest.find(['`', '"']) {
        let (before, marked) = rest.split_at(start);
        let (span, after) = marked.split_at(span_length(marked));
        spelled += before;
        spelled += &flag(span).unwrap_or_else(|| span.to_owned());
        rest = after;
    }
    spelled + rest
}

/// The bytes up to the mark that closes the first one on its line; 1 if none does.
fn span_length(marked: &str) -> usize {
    let (mark, mut is_escaped) = (marked.as_bytes()[0], false);
    let closes = |byte| {
        let was_escaped = is_escaped;
        is_escaped = byte == b'\\' && mark == b'"' && !was_escaped;
        byte == mark && !was_escaped
    };
    marked.bytes().skip(1).take_while(|&byte| byte != b'\n').position(closes).map_or(1, |end| end + 2)
}

fn flag(span: &str) -> Option<String> {
    let option = span.strip_prefix('`')?.strip_suffix('`')?;
    let (name, value) =
        option.split_once('=').map_or((option, String::new()), |(name, value)| (name, format!(" {value}")));
    FLAGS.get(&name.replace('_', "-")).map(|name| format!("--{name}{value}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_options_become_flags() {
        let message = r#"a 5" disk
"say \"`top`\"" is no `tgn`: pass `time_zone=+01:00`, `not_missing="NA"` or `no_time` to `cross data import`"#;
        let spelled = r#"a 5" disk
"say \"`top`\"" is no `tgn`: pass --time-zone +01:00, --not-missing "NA" or --no-time to `cross data import`"#;
        assert_eq!(as_flags(message), spelled);
    }
}
