//! The ways in which mail programs mark spam, drafts and deleted mail.

use std::{fs, path::Path};

use mail_parser::{Message, decoders::charsets::map::charset_decoder, parsers::MessageStream};

use crate::{columns, mail, table::source::file_name};

/// Mail that is kept in a mailbox and is no event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unwanted {
    Spam,
    Draft,
    Deleted,
}

/// The names of folders and labels in the commoner languages, as [`columns::key`] writes them.
const NAMES: [(Unwanted, &str); 3] = [
    (
        Unwanted::Spam,
        "spam junk junkmail junkemail bulkmail spamverdacht unerwünscht indésirables courrierindésirable pourriel \
         pourriels correonodeseado nodeseado postaindesiderata indesiderata lixoeletrônico lixoeletrónico \
         ongewensteemail ongewenst skräppost uønsketmail søppelpost roskaposti wiadomościśmieci nevyžádanápošta \
         levélszemét gereksiz önemsiz ανεπιθύμητα спам нежелательнаяпочта ספאם الرسائلغيرالمرغوبفيها 迷惑メール 垃圾邮件 \
         垃圾郵件 스팸 스팸함 스팸편지함 정크메일 thưrác",
    ),
    (
        Unwanted::Draft,
        "draft drafts unsentmessages entwurf entwürfe brouillon brouillons borrador \
         borradores bozza bozze rascunho rascunhos concept concepten utkast kladde kladder luonnokset wersjerobocze \
         kopierobocze koncepty piszkozatok taslak taslaklar πρόχειρα черновик черновики чернетки טיוטות المسودات 下書き \
         草稿 草稿箱 임시보관함 thưnháp draf",
    ),
    (
        Unwanted::Deleted,
        "trash deleted deleteditems deletedmessages papierkorb gelöscht gelöschteelemente gelöschteobjekte \
         corbeille élémentssupprimés papelera elementoseliminados cestino postaeliminata lixeira lixo itensexcluídos \
         prullenbak verwijderdeitems papperskorg papperskorgen papirkurv roskakori kosz koš kuka çöpkutusu \
         κάδοςαπορριμμάτων корзина удаленные удалённые кошик אשפה المهملات ゴミ箱 ごみ箱 削除済みアイテム 已删除 已删除邮件 \
         垃圾桶 垃圾箱 휴지통 지운편지함 thùngrác sampah",
    ),
];

impl Unwanted {
    pub const ALL: [(Unwanted, &str); 3] =
        [(Unwanted::Spam, "spam"), (Unwanted::Draft, "drafts"), (Unwanted::Deleted, "deleted")];
}

fn by_name(name: &str) -> Option<Unwanted> {
    let key = columns::key(name);
    NAMES.iter().find(|(_, names)| names.split(' ').any(|name| name == key)).map(|&(unwanted, _)| unwanted)
}

/// Gmail's name for its trash in British English. Anywhere else it is a common name of a user's own folder.
const BIN: &str = "bin";

/// How the names end of the files and folders that mail programs make for a folder of mail.
const ENDINGS: [&str; 5] = [".gz", ".mbox", ".mbx", ".sbd", ".imapmbox"];

/// The names in a folder's own, outermost first: `.INBOX.Entw&APw-rfe` has two, and `Trash.sbd` has one.
fn levels(folder: &Path) -> Vec<String> {
    let name = file_name(folder);
    let is_nested = name.starts_with(['.', '[']) || name.starts_with("INBOX.");
    let stem = ENDINGS.iter().fold(name.as_str(), |name, end| name.trim_end_matches(end));
    let level = |part: &str| {
        // Thunderbird numbers a folder whose name was taken, and IMAP writes names in its own form of UTF-7.
        let part = part.rsplit_once('-').filter(|(_, end)| end.parse::<u8>().is_ok()).map_or(part, |(name, _)| name);
        match charset_decoder(b"utf-7").filter(|_| part.contains('&')) {
            Some(decode) => decode(part.replace('&', "+").replace(',', "/").as_bytes()),
            None => part.to_owned(),
        }
    };
    stem.split(|letter| is_nested && letter == '.').filter(|part| !part.is_empty()).map(level).collect()
}

/// By the name of a folder of mail, which may be a file. A program keeps its own folders at the top of an account, or
/// directly below `INBOX` or `[Gmail]`. One of the same name inside any other is the user's.
pub(super) fn by_folder(folder: &Path, top: &Path) -> Option<Unwanted> {
    let parent = folder.parent()?;
    let parent_name = file_name(parent);
    let is_inside = parent_name.starts_with('[') || ENDINGS.iter().any(|end| parent_name.ends_with(end));
    let names = [if is_inside { levels(parent) } else { Vec::new() }, levels(folder)].concat();
    let roots = names.iter().take_while(|name| name.eq_ignore_ascii_case("inbox") || name.starts_with('[')).count();
    let name = names.get(roots).filter(|_| !is_inside || roots > 0)?;
    let is_bin = name.eq_ignore_ascii_case(BIN) && names[0].starts_with('[');
    // People have drafts of many things, so further down such a folder counts only beside an account's other ones.
    let is_in_account = || {
        let others = fs::read_dir(parent).into_iter().flatten().flatten().flat_map(|entry| levels(&entry.path()));
        others.map(|other| other.to_lowercase()).any(|other| {
            matches!(&*other, "cur" | "inbox" | "sent") || by_name(&other).is_some_and(|kind| kind != Unwanted::Draft)
        })
    };
    let kind = by_name(name).or(is_bin.then_some(Unwanted::Deleted));
    kind.filter(|&kind| kind != Unwanted::Draft || roots > 0 || parent == top || is_in_account())
}

/// By Gmail's labels, among which its own are not marked.
fn by_labels(labels: &[&str]) -> Option<Unwanted> {
    // These show that the account is in English, and that the mail is kept unless Gmail's own word says otherwise.
    let is_kept = labels.iter().any(|label| matches!(*label, "Inbox" | "Archived"));
    let may_count =
        |label: &&&str| !is_kept || label.starts_with('[') || matches!(**label, "Spam" | "Trash" | "Draft" | "Drafts");
    labels.iter().filter(may_count).find_map(|&label| {
        // A label of the user's own may end in such a name, as `Novel/Drafts` does.
        let own = label.split_once("]/").filter(|_| label.starts_with('[')).map_or(label, |(_, own)| own);
        by_name(own).or(own.eq_ignore_ascii_case(BIN).then_some(Unwanted::Deleted))
    })
}

/// By the flags at the end of a file's name in a Maildir, as in `1705312800.M1P2.host:2,ST`.
pub(super) fn by_maildir_flags(file: &Path) -> Option<Unwanted> {
    let name = file.file_name()?.to_string_lossy();
    let (_, flags) = name.rsplit_once("2,").filter(|(before, _)| !before.ends_with(char::is_alphanumeric))?;
    flags.bytes().all(|flag| flag.is_ascii_alphabetic()).then_some(())?;
    first([(flags.contains('T'), Unwanted::Deleted), (flags.contains('D'), Unwanted::Draft)])
}

/// By the flags in the property list that follows the message in an `.emlx` file.
pub(super) fn by_emlx(notes: &[u8]) -> Option<Unwanted> {
    let notes = String::from_utf8_lossy(notes);
    let value = notes.split_once("<key>flags</key>")?.1.trim_start().strip_prefix("<integer>")?.split_once('<')?.0;
    let flags: u64 = value.trim().parse().ok()?;
    let has = |bit: u32| flags >> bit & 1 == 1;
    first([(has(1), Unwanted::Deleted), (has(6), Unwanted::Draft), (has(24) && !has(25), Unwanted::Spam)])
}

/// By the fields that Gmail, Thunderbird, Outlook, IMAP servers and spam filters add to a header.
pub(super) fn by_header(message: &Message) -> Option<Unwanted> {
    let field = |name: &'static str| message.header_raw(name).unwrap_or_default().trim();
    if let Some(labels) = message.header_raw("X-Gmail-Labels") {
        let labels = MessageStream::new(labels.as_bytes()).parse_unstructured();
        return by_labels(&mail::cut(labels.as_text()?, &[',']));
    }
    let has_bit = |name, bit: u32| u32::from_str_radix(field(name), 16).is_ok_and(|flags| flags & bit != 0);
    let keywords = [field("X-Mozilla-Keys"), field("X-Keywords")].join(" ").to_lowercase();
    let has_keyword = |wanted: &str| keywords.split([' ', ',', '$']).any(|keyword| keyword == wanted);
    let is_spam = has_keyword("junk") || field("X-Spam-Flag").eq_ignore_ascii_case("yes");
    let was_draft = !field("X-Mozilla-Draft-Info").is_empty() || field("X-Unsent") == "1";
    first([
        (has_bit("X-Mozilla-Status", 0x8) || has_bit("X-Mozilla-Status2", 0x20_0000), Unwanted::Deleted),
        (field("X-Status").contains('D') && field("X-Status").len() <= 4, Unwanted::Deleted),
        (field("X-Status").contains('T') && field("X-Status").len() <= 4, Unwanted::Draft),
        // A draft's marks sometimes go out with it.
        (was_draft && field("Received").is_empty(), Unwanted::Draft),
        (is_spam && !has_keyword("nonjunk") && !has_keyword("notjunk"), Unwanted::Spam),
    ])
}

fn first<const N: usize>(marks: [(bool, Unwanted); N]) -> Option<Unwanted> {
    marks.into_iter().find(|&(is_marked, _)| is_marked).map(|(_, unwanted)| unwanted)
}
