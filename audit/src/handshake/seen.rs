//! Sorts the files' exchanges by host, and leaves other sites' traffic out.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sealcheck_harness::secrets::TELLING_BYTES;
use sealcheck_protocol::handshake::binding::{HandshakeBinding, PUBLISHED_ROUTES};
use sealcheck_protocol::handshake::call::Reply;
use sealcheck_protocol::handshake::sealed::KeyPair;
use sealcheck_reports::text::counted;

use super::boxes::{self, Sealed};
use super::heard::Heard;
use crate::moment::Moment;
use crate::{Audit, File, shown};

pub struct Seen<'a> {
    pub hosts: Vec<Host<'a>>,
    /// The reviewer's keys.
    pub pairs: Vec<KeyPair>,
}

/// All that one file shows of one host.
pub struct Host<'a> {
    pub file: &'a File,
    pub heard: Vec<Heard<'a>>,
    /// Each envelope, once for each post and once for each reader.
    pub boxes: Vec<Sealed>,
    /// The agents that each credential is seen to belong to.
    owners: HashMap<String, BTreeSet<String>>,
}

impl<'a> Seen<'a> {
    pub fn of(audit: &Audit<'a>) -> Self {
        let pairs: Vec<_> = audit.keys.secrets.iter().copied().map(KeyPair::from_secret).collect();
        let mut hosts: Vec<_> =
            audit.files.iter().flat_map(|file| hosts_in(file, &audit.binding.handshake)).collect();
        for host in &mut hosts {
            host.credentials()
                .into_iter()
                .for_each(|credential| audit.options.secrets.add(credential.into()));
            host.boxes = boxes::of(host, &pairs);
        }
        Self { hosts, pairs }
    }

    pub fn heard(&self) -> impl Iterator<Item = &Heard<'a>> {
        self.hosts.iter().flat_map(|host| &host.heard)
    }

    pub fn files(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.hosts.iter().map(|host| host.file.name.as_str()).collect();
        names.dedup();
        names
    }

    /// Whether one of the reviewer's keys is an agent's.
    pub fn has_a_key(&self) -> bool {
        let served =
            self.heard().filter_map(|heard| heard.published().or_else(|| Some(heard.current_key()?.1)));
        served.into_iter().any(|key| self.pair_of(key).is_some())
            || self.hosts.iter().flat_map(|host| &host.boxes).any(|sealed| sealed.content.is_some())
    }

    /// The reviewer's pair whose public half is `key`.
    pub fn pair_of(&self, key: &str) -> Option<&KeyPair> {
        let key = sealcheck_vectors::lenient_base64(key)?;
        self.pairs.iter().find(|pair| pair.public[..] == key)
    }

    pub fn traits(&self) -> Vec<String> {
        let rooms: BTreeSet<_> =
            self.hosts.iter().flat_map(|host| &host.boxes).map(|sealed| &sealed.room).collect();
        let unread = self.heard().filter(|heard| heard.reply.is_none()).count();
        shown::extent(format!("envelopes in {}", counted(rooms.len(), "room")), self.heard().count(), unread)
    }
}

fn hosts_in<'a>(file: &'a File, binding: &HandshakeBinding) -> Vec<Host<'a>> {
    let mut bases: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for at in Moment::each_in(file) {
        let base = at.exchange.base_path(&PUBLISHED_ROUTES);
        let base = base.filter(|base| Heard::of(at, base, binding).is_some_and(|heard| heard.is_telling()));
        bases.entry(&at.exchange.origin).or_default().extend(base);
    }
    let mut hosts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for at in Moment::each_in(file) {
        let (origin, path) = (at.exchange.origin.as_str(), at.exchange.request.uri().path());
        let starts = path.match_indices('/').map(|(end, _)| &path[..end]);
        let mut known = starts.filter(|base| bases[origin].contains(base));
        if let Some((base, heard)) = known.find_map(|base| Some((base, Heard::of(at, base, binding)?))) {
            hosts.entry((origin, base)).or_default().push(heard);
        }
    }
    hosts.into_values().map(|heard| Host::new(file, heard)).collect()
}

impl<'a> Host<'a> {
    fn new(file: &'a File, heard: Vec<Heard<'a>>) -> Self {
        let mut owners: HashMap<String, BTreeSet<String>> = HashMap::new();
        for heard in &heard {
            let (credential, id) = match (&heard.reply, &heard.caller) {
                (Some(Reply::Registered(agent)), _) => (&agent.api_key, Some(&agent.agent_id)),
                (Some(Reply::Published(Some(key))), Some(caller)) => (&caller.api_key, key.agent_id.as_ref()),
                (_, Some(caller)) => (&caller.api_key, Some(&caller.agent_id)),
                _ => continue,
            };
            owners.entry(credential.clone()).or_default().extend(id.filter(|id| !id.is_empty()).cloned());
        }
        Self { file, heard, boxes: Vec::new(), owners }
    }

    pub fn credentials(&self) -> Vec<&str> {
        self.owners
            .keys()
            .map(String::as_str)
            .filter(|credential| credential.len() >= TELLING_BYTES)
            .collect()
    }

    /// The caller's credential, unless several agents share it, as they may a gateway's.
    pub fn caller<'h>(&self, heard: &'h Heard) -> Option<&'h str> {
        heard.credential().filter(|credential| self.owners.get(*credential).is_none_or(|ids| ids.len() < 2))
    }

    /// The id of the agent that made the call, if the file shows it.
    pub fn agent(&self, heard: &Heard) -> Option<&str> {
        Some(self.owners.get(self.caller(heard)?)?.first()?)
    }

    /// The look-ups and the publishes of each agent's key, in the order in which they began.
    pub fn by_agent(&self) -> BTreeMap<&str, Vec<&Heard<'a>>> {
        let mut agents: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for heard in &self.heard {
            if let Some(agent) = heard.subject().or_else(|| heard.published().and(self.agent(heard))) {
                agents.entry(agent).or_default().push(heard);
            }
        }
        agents
    }
}
