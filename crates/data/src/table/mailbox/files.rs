//! Finds the mail among the files and folders that a user names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cross_common::ensure_argument;
use walkdir::{DirEntry, WalkDir};

use super::{
    split::Packing,
    unwanted::{self, Unwanted},
};
use crate::table::{
    formats,
    source::{file_name, is_empty},
};

/// How the files end that are tables, also when they lie beside mail.
const TABLES: [&str; 6] = [".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"];

/// How the files end that are mail, even if they do not start like it.
const MESSAGES: [&str; 2] = [".eml", ".emlx"];

/// Parts of the names of the indexes and settings that mail programs keep beside their mail.
const COMPANIONS: &str = ".msf .plist .emlxpart table_of_contents dovecot courierimap maildirfolder maildirsize \
                          subscriptions msgFilterRules popstate filterlog junklog";

/// A file of messages.
#[derive(Clone)]
pub(super) struct MailFile {
    pub path: PathBuf,
    /// The folder of mail that it is, or that it is one message of.
    pub folder: PathBuf,
    /// Why its name or its folder rules out all of them.
    pub unwanted: Option<Unwanted>,
}

/// All the mail of one import. It is one table, since a message may be in two folders, or answer one in another file.
#[derive(Clone, Default)]
pub(crate) struct Mailboxes {
    /// The files and folders that hold it, as the user named them.
    pub name: String,
    pub(super) files: Vec<MailFile>,
    /// The files in those folders that are not read, and are not a mail program's own.
    pub(super) strangers: Vec<PathBuf>,
}

fn ends_with(file: &Path, endings: &[&str]) -> bool {
    let name = file_name(file).to_lowercase();
    endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
}

fn is_companion(file: &Path) -> bool {
    let name = file_name(file);
    let is_named = COMPANIONS.split(' ').any(|part| name.ends_with(part) || name.starts_with(part));
    is_empty(file) || is_named && !ends_with(file, &TABLES)
}

/// How a file holds mail, if it does. A pipe cannot be looked into, and is left to be read by itself.
fn packing(file: &Path) -> Option<Packing> {
    if ends_with(file, &TABLES) || !file.is_file() || is_empty(file) {
        return None;
    }
    let found = formats::open_mail(file).ok().and_then(|(packing, _)| packing);
    found.or(ends_with(file, &MESSAGES).then_some(Packing::Single))
}

/// Whether to look into a file or a folder. A Maildir's own folders start with a dot.
fn is_searched(entry: &DirEntry) -> bool {
    let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
    let is_apples = name == "Attachments" && path.with_file_name("Messages").is_dir();
    let is_unfinished = name == "tmp" && path.with_file_name("cur").is_dir();
    let is_hidden =
        (name.starts_with('.') || name == "__MACOSX") && !path.join("cur").is_dir() && !path.join("new").is_dir();
    entry.depth() == 0 || !(is_apples || is_unfinished || is_hidden)
}

impl MailFile {
    /// The names of the folders below `top` may rule it out.
    fn new(path: PathBuf, packing: Packing, top: &Path) -> MailFile {
        let is_single = usize::from(matches!(packing, Packing::Single | Packing::Emlx));
        let mut folders = path.ancestors().take_while(|&folder| folder != top).skip(is_single);
        let by_flags = unwanted::by_maildir_flags(&path);
        let unwanted = by_flags.or_else(|| folders.find_map(|folder| unwanted::by_folder(folder, top)));
        let folder = path.ancestors().nth(is_single).unwrap_or(&path).to_owned();
        MailFile { path, folder, unwanted }
    }
}

impl Mailboxes {
    /// The mail in `paths`, if any, and the paths that are left to be read as tables.
    pub fn among(paths: &[PathBuf]) -> Result<(Option<Mailboxes>, Vec<PathBuf>)> {
        let mut found = Mailboxes::default();
        let (mut names, mut tables) = (Vec::new(), Vec::new());
        for path in paths {
            let mut files = Vec::from_iter((!path.is_dir()).then(|| path.clone()));
            if path.is_dir() {
                for entry in
                    WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched)
                {
                    let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
                    files.extend(entry.file_type().is_file().then(|| entry.into_path()));
                }
            }
            // Whoever names nothing but `Trash` wants it, while among other names it comes from a pattern such as `*`.
            let top = if paths.len() == 1 { path } else { path.parent().unwrap_or(path) };
            let count = found.files.len();
            let mut others = Vec::new();
            for file in files {
                match packing(&file) {
                    Some(packing) => found.files.push(MailFile::new(file, packing, top)),
                    None => others.extend((!is_companion(&file)).then_some(file)),
                }
            }
            if found.files.len() > count {
                names.push(path.display().to_string());
                let (own, strangers) = others.into_iter().partition::<Vec<_>, _>(|file| ends_with(file, &TABLES));
                // Tables beside single messages are their saved attachments.
                let messages = found.files[count..].iter().filter(|file| file.folder != file.path).count();
                ensure_argument!(
                    messages == 0 || own.len() <= messages,
                    "{} holds messages, and tables that may be their attachments, such as {}: name the files to read",
                    path.display(),
                    own[0].display()
                );
                if messages == 0 { &mut tables } else { &mut found.strangers }.extend(own);
                found.strangers.extend(strangers);
            } else if !others.is_empty() {
                tables.push(path.clone());
            }
        }
        if found.files.is_empty() {
            return Ok((None, paths.to_vec()));
        }
        found.files.sort_by(|a, b| a.path.cmp(&b.path));
        found.name = names[..names.len().min(3)].join(", ") + if names.len() > 3 { " and more" } else { "" };
        Ok((Some(found), tables))
    }
}
