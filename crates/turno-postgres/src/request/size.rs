//! Roughly how large writes are, for their deadlines and for PostgreSQL's limit on a message.

use turno_core::store::{Change, Insert};

use super::details::Edit;

/// What a job weighs in a message, apart from its texts.
const BYTES_PER_JOB: usize = 64;

const MAX_PART_BYTES: usize = 16 << 20;

pub(crate) fn insert_bytes(job: &Insert) -> usize {
    let keys = job.keys.iter().flat_map(|keys| &keys.names).map(|name| BYTES_PER_JOB + name.len());
    BYTES_PER_JOB
        + job.payload.as_str().len()
        + job.options.as_ref().map_or(0, String::len)
        + keys.sum::<usize>()
}

pub(crate) fn change_bytes(change: &Change) -> usize {
    let edit = Edit::of(change);
    let attachments = change.attachments.iter().map(|attachment| attachment.value.as_deref());
    let texts = [edit.error, edit.output].into_iter().chain(attachments).flatten().map(str::len);
    BYTES_PER_JOB + texts.chain(change.follow_ups.iter().map(insert_bytes)).sum::<usize>()
}

/// Cuts `items` into parts that each make a message of moderate size. There is at least one, even if it is empty.
pub(crate) fn parts<T>(items: &[T], bytes_of: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let (mut parts, mut start, mut bytes) = (vec![], 0, 0);
    for (index, item) in items.iter().enumerate() {
        if bytes >= MAX_PART_BYTES {
            parts.push(&items[start..index]);
            (start, bytes) = (index, 0);
        }
        bytes += bytes_of(item);
    }
    parts.push(&items[start..]);
    parts
}
