//! What calls to a model take, and what servers have billed so far.

use std::{
    ops::AddAssign,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};

/// The tokens, time and money that some calls took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// The tokens that the model read.
    pub prompt_tokens: usize,
    /// The tokens that it wrote, its thinking included.
    pub reply_tokens: usize,
    /// The wall time.
    pub seconds: f64,
    /// The cost in the currency of the configured prices; `None` for a server without them.
    pub cost: Option<f64>,
}

impl AddAssign for Usage {
    /// Leaves the cost alone: it follows from the tokens.
    fn add_assign(&mut self, other: Usage) {
        self.prompt_tokens += other.prompt_tokens;
        self.reply_tokens += other.reply_tokens;
        self.seconds += other.seconds;
    }
}

/// Counts what servers bill, and keeps it under a cap. Each request first reserves the most that it could cost.
#[derive(Default)]
pub(crate) struct Meter(Mutex<Account>);

#[derive(Default)]
struct Account {
    billed: Option<Usage>,
    /// What counts against the cap: the bills, and the whole reservation of each request whose bill is unknown.
    charged: f64,
    reserved: f64,
    in_flight: usize,
}

/// The answer to [`Meter::reserve`].
pub(crate) enum Reservation {
    Granted,
    /// There may be room once the requests in flight have ended.
    Later,
    /// There is no room beside the amount that has been charged.
    Denied(f64),
}

impl Meter {
    fn account(&self) -> MutexGuard<'_, Account> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets `amount` aside for one request, if `cap` leaves room for it.
    pub fn reserve(&self, amount: f64, cap: Option<f64>) -> Reservation {
        let mut account = self.account();
        if cap.is_some_and(|cap| account.charged + account.reserved + amount > cap) {
            return if account.in_flight > 0 { Reservation::Later } else { Reservation::Denied(account.charged) };
        }
        account.reserved += amount;
        account.in_flight += 1;
        Reservation::Granted
    }

    /// Ends a request that had `reserved` an amount. `charged` counts against the cap, and `billed` is reported.
    pub fn settle(&self, reserved: f64, charged: f64, billed: Option<Usage>) {
        let mut account = self.account();
        account.in_flight -= 1;
        account.reserved -= reserved;
        account.charged += charged;
        let Some(billed) = billed else { return };
        let total = account.billed.get_or_insert(Usage { cost: Some(0.0), ..Usage::default() });
        *total += billed;
        total.cost = total.cost.zip(billed.cost).map(|(total, cost)| total + cost);
    }

    /// All that has been billed, or `None` if no server has answered.
    pub fn billed(&self) -> Option<Usage> {
        self.account().billed
    }
}
