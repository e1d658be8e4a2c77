//! A safe parser and emitter over libyaml's C-style interface.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use unsafe_libyaml::*;

use super::{Error, ErrorKind, Mark};

pub enum Kind {
    DocumentStart,
    StreamEnd,
    Alias(Box<str>),
    /// `plain` says that the text alone decides the type.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    ListStart,
    MapStart,
    /// The end of a list or a map.
    End,
}

pub struct Event {
    pub kind: Kind,
    pub anchor: Option<Box<str>>,
    pub tag: Option<Box<str>>,
    pub mark: Mark,
}

pub struct Parser<'a> {
    // Owned through a raw pointer, because the parser keeps a pointer to itself.
    raw: *mut yaml_parser_t,
    text: &'a str,
}

fn allocate<T>() -> *mut T {
    Box::into_raw(Box::<T>::new_uninit()).cast()
}

/// # Safety
/// `raw` came from [`allocate`] and is not used again.
unsafe fn free<T>(raw: *mut T) {
    // SAFETY: this is the box that `allocate` made.
    drop(unsafe { Box::from_raw(raw.cast::<MaybeUninit<T>>()) });
}

/// # Safety
/// `text` is null, or ends with a NUL.
unsafe fn optional_text(text: *const u8) -> Option<Box<str>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into())
}

fn mark(raw: yaml_mark_t) -> Mark {
    Mark { line: raw.line as usize + 1, column: raw.column as usize + 1 }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let raw = allocate();
        // SAFETY: `raw` has room for a parser, and `text` outlives it. Initialising cannot fail:
        // this libyaml aborts when memory runs out.
        unsafe {
            let _ = yaml_parser_initialize(raw);
            yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text }
    }

    /// After the end, or after an error, every event is the end of the stream.
    pub fn next(&mut self) -> Result<Event, Error> {
        loop {
            let mut raw = MaybeUninit::uninit();
            // SAFETY: the parser is initialised. It fills the event in when it succeeds, and the
            // event is copied before it is deleted.
            let event = unsafe {
                if !yaml_parser_parse(self.raw, raw.as_mut_ptr()).ok {
                    return Err(self.error());
                }
                let event = copy_event(raw.assume_init_ref());
                yaml_event_delete(raw.as_mut_ptr());
                event
            };
            if let Some(event) = event {
                return Ok(event);
            }
        }
    }

    fn error(&self) -> Error {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, optional_text(parser.problem.cast()), optional_text(parser.context.cast()))
        };
        let problem = problem.unwrap_or_default();
        let kind = match parser.error {
            YAML_READER_ERROR => {
                let before = self.text.get(..parser.problem_offset as usize).unwrap_or_default();
                let line = before.matches('\n').count() + 1;
                let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
                let problem =
                    format!("unacceptable character #x{:04x}: {problem}", parser.problem_value);
                return Error::new(ErrorKind::Reader, problem, Mark { line, column });
            }
            YAML_SCANNER_ERROR => ErrorKind::Scanner,
            _ => ErrorKind::Parser,
        };
        let context = context.map(|context| (context.into(), mark(parser.context_mark)));
        Error { context, ..Error::new(kind, problem, mark(parser.problem_mark)) }
    }
}

/// `None` for the events that say nothing.
///
/// # Safety
/// `raw` is an event that the parser has just filled in.
unsafe fn copy_event(raw: &yaml_event_t) -> Option<Event> {
    let (data, none) = (&raw.data, null_mut());
    // SAFETY: each arm reads the member of the union that the event's type names.
    unsafe {
        let (kind, anchor, tag) = match raw.type_ {
            YAML_SCALAR_EVENT => {
                let scalar = data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let text = str::from_utf8(bytes)
                    .map_or_else(|_| String::from_utf8_lossy(bytes).into(), Arc::from);
                (Kind::Scalar { text, plain: scalar.plain_implicit }, scalar.anchor, scalar.tag)
            }
            YAML_SEQUENCE_START_EVENT => {
                (Kind::ListStart, data.sequence_start.anchor, data.sequence_start.tag)
            }
            YAML_MAPPING_START_EVENT => {
                (Kind::MapStart, data.mapping_start.anchor, data.mapping_start.tag)
            }
            YAML_SEQUENCE_END_EVENT | YAML_MAPPING_END_EVENT => (Kind::End, none, none),
            YAML_ALIAS_EVENT => (Kind::Alias(optional_text(data.alias.anchor)?), none, none),
            YAML_DOCUMENT_START_EVENT => (Kind::DocumentStart, none, none),
            YAML_STREAM_START_EVENT | YAML_DOCUMENT_END_EVENT => return None,
            _ => (Kind::StreamEnd, none, none),
        };
        let tag = optional_text(tag).filter(|tag| &**tag != "!");
        Some(Event { kind, anchor: optional_text(anchor), tag, mark: mark(raw.start_mark) })
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: the parser is initialised and never used again.
        unsafe {
            yaml_parser_delete(self.raw);
            free(self.raw);
        }
    }
}

/// What the emitter may do with a scalar.
#[derive(Clone, Copy)]
pub enum Quoting {
    /// Text that reads back as text without quotes.
    Optional,
    /// Text that would read back as something else.
    Required,
    /// Not text: left plain, or else given this tag.
    Typed(&'static CStr),
    /// Base64, as a tagged literal block.
    Binary,
}

/// Writes one document. The caller keeps starts and ends balanced.
pub struct Emitter {
    raw: *mut yaml_emitter_t,
    out: *mut Vec<u8>,
}

unsafe fn append(out: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: `out` is the emitter's vector, and libyaml passes `length` bytes of its own buffer.
    unsafe {
        (*out.cast::<Vec<u8>>())
            .extend_from_slice(std::slice::from_raw_parts(bytes, length as usize));
    }
    1
}

impl Emitter {
    pub fn new(style: &super::Style) -> Self {
        let mut emitter = Self { raw: allocate(), out: Box::into_raw(Box::default()) };
        // SAFETY: `raw` has room for an emitter, and `out` lives as long as it does.
        unsafe {
            let _ = yaml_emitter_initialize(emitter.raw);
            yaml_emitter_set_output(emitter.raw, append, emitter.out.cast());
            yaml_emitter_set_unicode(emitter.raw, style.allow_unicode);
            yaml_emitter_set_indent(emitter.raw, style.indent.try_into().unwrap_or(0));
            yaml_emitter_set_width(emitter.raw, style.width.try_into().unwrap_or(-1));
            emitter.emit(|event| yaml_stream_start_event_initialize(event, YAML_UTF8_ENCODING).ok);
            let (implicit, none) = (!style.explicit_start, null_mut());
            emitter.emit(|event| {
                yaml_document_start_event_initialize(event, null_mut(), none, none, implicit).ok
            });
        }
        emitter
    }

    /// # Safety
    /// `initialize` returns true only after it has filled the event in.
    unsafe fn emit(&mut self, initialize: impl FnOnce(*mut yaml_event_t) -> bool) {
        let mut event = MaybeUninit::uninit();
        // Only text that is not UTF-8, or events out of order, are refused; neither is sent.
        if initialize(event.as_mut_ptr()) {
            // SAFETY: the event is initialised, and the emitter takes it over.
            let _ = unsafe { yaml_emitter_emit(self.raw, event.as_mut_ptr()) };
        }
    }

    pub fn scalar(&mut self, text: &str, quoting: Quoting) {
        let (tag, plain, quoted) = match quoting {
            Quoting::Optional => (None, true, true),
            Quoting::Required => (None, false, true),
            Quoting::Typed(tag) => (Some(tag), true, false),
            Quoting::Binary => (Some(c"tag:yaml.org,2002:binary"), false, false),
        };
        let style = match quoting {
            Quoting::Binary => YAML_LITERAL_SCALAR_STYLE,
            _ => YAML_PLAIN_SCALAR_STYLE,
        };
        let (tag, length) = (pointer(tag), text.len().try_into().unwrap_or(i32::MAX));
        // SAFETY: libyaml copies the tag, and `length` bytes of the text.
        unsafe {
            self.emit(|event| {
                yaml_scalar_event_initialize(
                    event,
                    null(),
                    tag,
                    text.as_ptr(),
                    length,
                    plain,
                    quoted,
                    style,
                )
                .ok
            });
        }
    }

    pub fn alias(&mut self, anchor: &CStr) {
        // SAFETY: libyaml copies the anchor.
        unsafe { self.emit(|event| yaml_alias_event_initialize(event, pointer(Some(anchor))).ok) }
    }

    pub fn start_list(&mut self, anchor: Option<&CStr>, flow: bool) {
        let style = if flow { YAML_FLOW_SEQUENCE_STYLE } else { YAML_BLOCK_SEQUENCE_STYLE };
        // SAFETY: libyaml copies the anchor.
        unsafe {
            self.emit(|event| {
                yaml_sequence_start_event_initialize(event, pointer(anchor), null(), true, style).ok
            })
        }
    }

    pub fn start_map(&mut self, anchor: Option<&CStr>, flow: bool) {
        let style = if flow { YAML_FLOW_MAPPING_STYLE } else { YAML_BLOCK_MAPPING_STYLE };
        // SAFETY: libyaml copies the anchor.
        unsafe {
            self.emit(|event| {
                yaml_mapping_start_event_initialize(event, pointer(anchor), null(), true, style).ok
            })
        }
    }

    pub fn end_list(&mut self) {
        // SAFETY: the call fills the event in.
        unsafe { self.emit(|event| yaml_sequence_end_event_initialize(event).ok) }
    }

    pub fn end_map(&mut self) {
        // SAFETY: the call fills the event in.
        unsafe { self.emit(|event| yaml_mapping_end_event_initialize(event).ok) }
    }

    pub fn finish(mut self, explicit_end: bool) -> String {
        // SAFETY: the calls fill their events in, and nothing else is using `out` afterwards.
        unsafe {
            self.emit(|event| yaml_document_end_event_initialize(event, !explicit_end).ok);
            self.emit(|event| yaml_stream_end_event_initialize(event).ok);
            String::from_utf8_lossy(&*self.out).into_owned()
        }
    }
}

fn pointer(text: Option<&CStr>) -> *const u8 {
    text.map_or(null(), |text| text.as_ptr().cast())
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: both were made by `new`, and are never used again.
        unsafe {
            yaml_emitter_delete(self.raw);
            free(self.raw);
            drop(Box::from_raw(self.out));
        }
    }
}
