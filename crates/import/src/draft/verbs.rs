//! Tells what a request does from the verbs in its action or path, since old services write on a GET too.

use outrigger_crds::Effect;

use super::words::{decoded, is_among, words};

const DESTROYS: &str = "delete del remove rm destroy erase purge drop wipe truncate unlink clear discard terminate \
    kill expunge prune recycle retire supprimer effacer loschen loeschen entfernen eliminar borrar excluir elimina cancella \
    verwijderen usun";
const WRITES: &str = "add create insert update upsert modify save set unset put patch rename move cancel approve \
    reject accept decline submit send resend enable disable activate deactivate toggle reset restart reboot shutdown \
    stop unlock unblock ban unban assign unassign revoke publish unpublish subscribe unsubscribe restore undelete \
    unarchive reopen mark execute exec apply install uninstall flush trash suspend resume pause abort logout logoff \
    signout write append replace increment decrement duplicate ajouter creer modifier enregistrer valider speichern \
    anlegen andern aendern guardar crear actualizar salvar";
/// In a path these are as often nouns, or the names of pages with a form.
const MAY_WRITE: &str = "archive block change charge checkout clone close commit complete confirm copy deploy edit \
    finish follow generate grant import invite like lock make merge new pay post process refund register release \
    renew retry rollback run ship start store switch sync transfer trigger upload void vote";
const READS: &str = "get list show view find search query read fetch describe is has can count preview display \
    browse lookup select export download";
/// These count even with no break before the next word, as in `deleteuser`.
const PREFIXES: [&str; 8] = ["delete", "remove", "destroy", "purge", "update", "create", "insert", "cancel"];
/// Too many words start or end with `del`, so it counts only when it is joined to one of these.
const RECORDS: &str = "user item file record row entry post comment order account group all";

/// The effect that an action such as `deleteOrder` names, if it has a known verb.
pub(super) fn of_action(action: &str) -> Option<Effect> {
    strongest(&words(action), true)
}

/// The effect that a path template names. Its last segment can hold any verb, and the others only a deletion.
pub(super) fn of_path(path: &str) -> Option<Effect> {
    let segments = Vec::from_iter(path.split('/').filter(|it| !it.is_empty()));
    let last = segments.iter().rposition(|it| !it.starts_with('{'))?;
    let of_segment = |(place, segment): (usize, &&str)| {
        let name = segment.split('(').next().unwrap_or_default();
        let name =
            String::from_iter(name.split('{').map(|it| it.split_once('}').map_or(it, |(_, rest)| rest)));
        let mut words = words(&decoded(&name));
        words.retain(|word| !is_among("edit new change", word));
        // What ends the path of one record, as in `/orders/7/close`, is done to that record.
        let is_on_a_record =
            place + 1 == segments.len() && segments[..place].last().is_some_and(|it| it.contains('{'));
        strongest(&words, is_on_a_record).filter(|effect| place == last || *effect == Effect::Destructive)
    };
    segments.iter().enumerate().filter_map(of_segment).max()
}

/// The effect of a text that starts with a verb which is never a noun, such as a title or a parameter's name.
pub(super) fn of_command(text: &str) -> Option<Effect> {
    of_word(words(text).first()?, false).filter(|effect| *effect != Effect::Read)
}

/// The effect that a parameter's name has, as in `?approve=4` or `?delete_id=4`, but not `?update_time=4`.
pub(super) fn of_parameter(name: &str) -> Option<Effect> {
    let of_button = match &words(name)[..] {
        // Such as `method:delete`, `do[save]` and `ctl00$btnSave`.
        [.., kind, verb] if is_among("method action do btn button cmd submit", kind) => of_command(verb),
        _ => None,
    };
    of_command(name).filter(|effect| *effect == Effect::Destructive || is_among(WRITES, name)).max(of_button)
}

pub(super) fn is_deletion(word: &str) -> bool {
    is_among(DESTROYS, word)
}

fn strongest(words: &[String], is_action: bool) -> Option<Effect> {
    // `getDeleteStatus` reads, but in `list_delete` the first word is a noun.
    let asks = words.first().is_some_and(|it| is_among("get show is has can describe preview", it));
    if asks && !words.iter().any(|it| is_among("and or", it)) {
        return Some(Effect::Read);
    }
    let surely = words.iter().filter_map(|word| of_word(word, false)).max();
    surely.or_else(|| words.iter().filter_map(|word| of_word(word, is_action)).max())
}

fn of_word(word: &str, is_action: bool) -> Option<Effect> {
    let is_joined = |verb: &&str| {
        let rest = word.strip_prefix(verb).unwrap_or_default();
        rest.len() > 1 && !is_among("ed led ing ling lation lations rs", rest)
    };
    let is_noun = |it: &str| it.len() > 2 && !is_among(READS, it) && !is_among("can allow auto", it);
    let ends_in_verb = ["delete", "remove"].iter().any(|verb| word.strip_suffix(verb).is_some_and(is_noun));
    let record = word.strip_prefix("del").or(word.strip_suffix("del"));
    match PREFIXES.into_iter().find(is_joined).unwrap_or(word) {
        _ if ends_in_verb || record.is_some_and(|it| is_among(RECORDS, it)) => Some(Effect::Destructive),
        verb if is_among(DESTROYS, verb) => Some(Effect::Destructive),
        verb if is_among(WRITES, verb) || (is_action && is_among(MAY_WRITE, verb)) => Some(Effect::Write),
        verb => is_among(READS, verb).then_some(Effect::Read),
    }
}
