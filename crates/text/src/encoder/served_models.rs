//! Which model a server holds, so that the vectors of two are never mixed.
//!
//! Many servers ignore the name that they are asked for, and an address may get another model at any time. So a model
//! is known by its vector of a fixed word, the probe.

use anyhow::{Result, ensure};

use super::{EncoderSettings, Vectors, checkpoint::Identity, server::ServedEncoder};
use crate::{Cache, llm::is_same_server};

/// The least cosine of two vectors that one model gave for one text. Batches and hardware move the last digits.
const SAME_MODEL: f32 = 0.995;

/// Whether two stored rows may be one model's vectors of one text.
fn are_alike(left: &[i16], right: &[i16]) -> bool {
    let product: f32 = left.iter().zip(right).map(|(&x, &y)| f32::from(x) * f32::from(y)).sum();
    left == right || left.len() == right.len() && product >= SAME_MODEL * Vectors::SCALE * Vectors::SCALE
}

/// A model that the cache has vectors of.
struct KnownModel {
    identity: Identity,
    /// `None` for an earlier release's, until a server has been found to hold it.
    probe: Option<Vec<i16>>,
    /// Whether it was at this very address.
    is_here: bool,
}

/// The cache's record of the models that were served under one name.
pub(super) struct ServedModels<'a> {
    cache: &'a Cache,
    model: &'a str,
    address: &'a str,
}

impl<'a> ServedModels<'a> {
    pub fn new(cache: &'a Cache, settings: &'a EncoderSettings) -> ServedModels<'a> {
        let address = settings.base_url.as_deref().unwrap_or_default().trim_end_matches('/');
        ServedModels { cache, model: &settings.model, address }
    }

    /// The model that the name last meant at this address, or in an earlier release. No server is asked.
    pub fn last_seen(&self) -> Result<Option<Identity>> {
        Ok(self.known()?.into_iter().find(|model| model.is_here || model.probe.is_none()).map(|model| model.identity))
    }

    /// The model that `server` holds, which must be the `wanted` one if there is one. Only a model that `is_named` is
    /// looked for at other addresses. `sample` gives a text and its cached row under an identity, if there is one.
    pub fn identify<'t>(
        &self,
        server: &ServedEncoder,
        wanted: Option<Identity>,
        is_named: bool,
        sample: impl Fn(Identity) -> Result<Option<(&'t str, Vec<i16>)>>,
    ) -> Result<Identity> {
        let mut candidates = self.known()?;
        match wanted {
            Some(identity) => {
                candidates.retain(|model| model.identity == identity && model.probe.is_some());
                if candidates.is_empty() {
                    candidates.push(KnownModel { identity, probe: None, is_here: true });
                }
            }
            None => candidates.retain(|model| is_named || model.is_here || model.probe.is_none()),
        }
        for KnownModel { identity, probe, is_here } in candidates {
            let is_it = match probe {
                _ if identity.width != server.probe.len() => false,
                Some(probe) => are_alike(&probe, &server.probe),
                None => match sample(identity)? {
                    Some((text, row)) => are_alike(&row, &Vectors::stored(&server.embed_some(&[text])?)),
                    None => is_named || is_here,
                },
            };
            if is_it {
                return self.remember(identity, &server.probe);
            }
        }
        ensure!(
            wanted.is_none(),
            "{} now serves another model than the run was trained with: serve that one there, or train again",
            self.address
        );
        self.remember(self.new_identity(&server.probe), &server.probe)
    }

    /// The known models, first this address's and the latest. Earlier releases' come last.
    fn known(&self) -> Result<Vec<KnownModel>> {
        let ServedModels { cache, model, address } = *self;
        let query = "SELECT address, digest, probe FROM served_encoders WHERE model = ? ORDER BY id DESC";
        let rows: Vec<(String, Vec<u8>, Vec<u8>)> =
            cache.block_on(sqlx::query_as(query).bind(model).fetch_all(cache.pool()))?;
        let probed = rows.into_iter().filter_map(|(place, digest, probe)| {
            let probe = Vectors::from_bytes(&probe);
            let identity = Identity { digest: digest.try_into().ok()?, width: probe.len() };
            Some(KnownModel { identity, probe: Some(probe), is_here: is_same_server(&place, address) })
        });
        let mut known = Vec::from_iter(probed);
        known.sort_by_key(|model| !model.is_here);

        let query = "SELECT repository = ?2, digest, width FROM encoders WHERE repository IN (?1, ?2) \
                     AND digest NOT IN (SELECT digest FROM served_encoders) ORDER BY 1 DESC";
        let query = sqlx::query_as(query).bind(format!("server {model}")).bind(format!("server {model} at {address}"));
        let rows: Vec<(bool, Vec<u8>, u32)> = cache.block_on(query.fetch_all(cache.pool()))?;
        known.extend(rows.into_iter().filter_map(|(is_here, digest, width)| {
            let identity = Identity { digest: digest.try_into().ok()?, width: width as usize };
            Some(KnownModel { identity, probe: None, is_here })
        }));
        Ok(known)
    }

    /// The identity of a model that is none of the known ones.
    fn new_identity(&self, probe: &[i16]) -> Identity {
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(format!("server {} at {}", self.model, self.address).as_bytes())
            .update(&Vectors::to_bytes(probe));
        Identity { digest: hasher.finalize().into(), width: probe.len() }
    }

    /// Records that the address holds this model now.
    fn remember(&self, identity: Identity, probe: &[i16]) -> Result<Identity> {
        let query = "INSERT OR REPLACE INTO served_encoders (model, address, digest, probe) VALUES (?, ?, ?, ?)";
        let query = sqlx::query(query).bind(self.model).bind(self.address).bind(&identity.digest[..]);
        self.cache.block_on(query.bind(Vectors::to_bytes(probe)).execute(self.cache.pool()))?;
        Ok(identity)
    }
}
