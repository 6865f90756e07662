//! The form of request that a server accepts, and that gets an answer out of a model that thinks.
//!
//! No field switches thinking off everywhere, and strict servers reject the fields that they do not know. So a job
//! starts with its preset's switch, or with none, and moves down a list of them only when a reply shows the need.

use serde_json::{Value, json};

use super::{
    failure::Failure,
    pool::Request,
    settings::{RemoteSettings, RequestFields},
};

/// The tokens for thinking that a model gets if it cannot be stopped: the first, and each next if that is used up.
const ROOM: [usize; 3] = [1024, 4096, 16_384];
/// The most tokens that a usual chat template puts around a message.
const TEMPLATE_TOKENS: usize = 80;

/// What has been learnt about a server. The default is the request that is tried first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dialect {
    /// Most servers know only `max_tokens`, and OpenAI's newer models only `max_completion_tokens`.
    renames_cap: bool,
    pub(super) drops_temperature: bool,
    /// The index of the [`Switch`] in use.
    switch: usize,
    /// The index in [`ROOM`], which counts once the switch leaves thinking on.
    room: usize,
}

/// Request fields that stop or shorten thinking.
struct Switch {
    fields: RequestFields,
    leaves_thinking: bool,
}

/// Makes the requests of one job, and picks the next dialect when one fails.
pub(super) struct Requests<'a> {
    settings: &'a RemoteSettings,
    max_tokens: usize,
    switches: Vec<Switch>,
}

impl<'a> Requests<'a> {
    /// `thinking_off` is the preset's switch, which may be empty. If the user's own fields say how to think, they stand.
    pub fn new(settings: &'a RemoteSettings, thinking_off: &RequestFields, max_tokens: usize) -> Requests<'a> {
        let switch = |fields: Value, leaves_thinking| Switch {
            fields: serde_json::from_value(fields).unwrap_or_default(),
            leaves_thinking,
        };
        let mut switches = vec![switch(json!({}), false)];
        if !is_about_thinking(&settings.extra) {
            let known = [
                switch(json!({"reasoning_effort": "none"}), false),
                switch(json!({"chat_template_kwargs": {"enable_thinking": false, "thinking": false}}), false),
                switch(json!({"thinking": {"type": "disabled"}}), false),
                switch(json!({"reasoning_effort": "minimal"}), true),
                switch(json!({"reasoning_effort": "low"}), true),
            ];
            switches.extend(known);
            if !thinking_off.is_empty() {
                switches.insert(0, Switch { fields: thinking_off.clone(), leaves_thinking: false });
            }
        }
        switches.push(switch(json!({}), true));
        Requests { settings, max_tokens, switches }
    }

    pub fn request(&self, dialect: Dialect, prompt: &str) -> Request {
        let max_reply_tokens = self.max_tokens + self.room(dialect);
        let mut body = json!({"model": self.settings.model, "messages": [{"role": "user", "content": prompt}]});
        if !dialect.drops_temperature {
            body["temperature"] = self.settings.temperature.into();
        }
        body[if dialect.renames_cap { "max_completion_tokens" } else { "max_tokens" }] = max_reply_tokens.into();
        for (name, value) in self.switches[dialect.switch].fields.iter().chain(&self.settings.extra) {
            match (&mut body[name], value) {
                (Value::Object(ours), Value::Object(theirs)) => ours.extend(theirs.clone()),
                (field, value) => field.clone_from(value),
            }
        }
        Request { body, bytes: prompt.len(), overhead: TEMPLATE_TOKENS, max_reply_tokens }
    }

    /// The tokens that a request has for thinking.
    pub fn room(&self, dialect: Dialect) -> usize {
        if self.switches[dialect.switch].leaves_thinking { ROOM[dialect.room] } else { 0 }
    }

    /// The dialect to try after thinking has used up the cap.
    pub fn after_thinking(&self, dialect: Dialect) -> Option<Dialect> {
        if self.room(dialect) > 0 {
            return (dialect.room + 1 < ROOM.len()).then_some(Dialect { room: dialect.room + 1, ..dialect });
        }
        let may_help = |&index: &usize| self.switches[index].leaves_thinking || !self.switches[index].fields.is_empty();
        Some(Dialect { switch: (dialect.switch + 1..self.switches.len()).find(may_help)?, ..dialect })
    }

    /// The dialect to try after `failure`, if a default of ours may have caused it. Not every server names the field
    /// that it rejects, so a switch is suspected unless it `is_proven` to be accepted.
    pub fn after_failure(&self, dialect: Dialect, failure: &Failure, is_proven: bool) -> Option<Dialect> {
        let fields = &self.switches[dialect.switch].fields;
        let next_switch = Dialect { switch: dialect.switch + 1, ..dialect };
        if failure.is_out_of_tokens() {
            self.after_thinking(dialect)
        } else if !failure.is_rejection() {
            None
        } else if !dialect.renames_cap && failure.mentions("max_completion_tokens") {
            Some(Dialect { renames_cap: true, ..dialect })
        } else if fields.keys().any(|field| failure.rejects(field)) {
            Some(next_switch)
        } else if !dialect.drops_temperature && self.settings.may_drop_temperature() && failure.rejects("temperature") {
            Some(Dialect { drops_temperature: true, ..dialect })
        } else {
            (!fields.is_empty() && !is_proven && self.rejected_setting(failure).is_none()).then_some(next_switch)
        }
    }

    /// The config key of the user's own setting that `failure` rejects, if any.
    pub fn rejected_setting(&self, failure: &Failure) -> Option<String> {
        if !self.settings.may_drop_temperature() && failure.rejects("temperature") {
            return Some("llm.temperature".to_owned());
        }
        self.settings.extra.keys().find(|field| failure.rejects(field)).map(|field| format!("llm.extra.{field}"))
    }

    /// What the user should know of the change from one dialect to another, if anything.
    pub fn describe(&self, old: Dialect, new: Dialect) -> Option<String> {
        let model = self.settings.model.as_deref().unwrap_or_default();
        let fields = &self.switches[new.switch].fields;
        let sent = Value::from(fields.clone());
        match self.room(new) {
            _ if (old.switch, old.room) == (new.switch, new.room) => None,
            0 if fields.is_empty() => None,
            0 => Some(format!("{model} thinks before it answers, which {sent} now switches off.")),
            room => Some(format!("{model} thinks before it answers, and gets up to {room} tokens a call for that.")),
        }
    }
}

fn is_about_thinking(fields: &RequestFields) -> bool {
    fields.iter().any(|(name, value)| {
        name.contains("think") || name.contains("reasoning") || value.as_object().is_some_and(is_about_thinking)
    })
}
