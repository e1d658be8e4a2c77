//! The values of texts that were read lately.
//!
//! A state tree says the same over and over, such as `- user: root`. What comes again is not read
//! again, and shares its memory.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::Value;

const MOST_SLOTS: usize = 256;
/// So that a short document pays for a short table.
const DOCUMENT_BYTES_A_SLOT: usize = 32;

/// Each text has one slot, and takes it from whichever was there.
pub struct Recent<'a>(Vec<Option<(&'a str, Value)>>);

#[derive(Clone, Copy)]
pub struct Slot<'a> {
    index: usize,
    text: &'a str,
}

impl<'a> Recent<'a> {
    pub fn for_document(text: &str) -> Self {
        let slots = (text.len() / DOCUMENT_BYTES_A_SLOT).min(MOST_SLOTS).next_power_of_two();
        Self(vec![None; slots])
    }

    pub fn slot(&self, text: &'a str) -> Slot<'a> {
        Slot { index: FixedState::default().hash_one(text) as usize & (self.0.len() - 1), text }
    }

    pub fn get(&self, slot: Slot<'_>) -> Option<Value> {
        let (text, value) = self.0[slot.index].as_ref()?;
        (*text == slot.text).then(|| value.clone())
    }

    pub fn set(&mut self, slot: Slot<'a>, value: &Value) {
        self.0[slot.index] = Some((slot.text, value.clone()));
    }
}
