//! Greetings, frames and commands as bytes.

use crate::{Error, Result};

pub const GREETING_LENGTH: usize = 64;
const MECHANISM: std::ops::Range<usize> = 12..32;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

pub fn greeting() -> [u8; GREETING_LENGTH] {
    let mut greeting = [0; GREETING_LENGTH];
    greeting[..16].copy_from_slice(b"\xFF\0\0\0\0\0\0\0\0\x7F\x03\x01NULL");
    greeting
}

/// Once the greeting is whole: whether the peer speaks 3.1, which has heartbeats.
pub fn read_greeting(input: &[u8]) -> Result<Option<bool>> {
    let differs = |at: usize, byte: u8| input.get(at).is_some_and(|found| *found != byte);
    if differs(0, 0xFF) || differs(9, 0x7F) || input.get(10).is_some_and(|major| *major < 3) {
        return Err(Error::transport("the peer does not speak ZMTP 3"));
    }
    let Some(theirs) = input.first_chunk::<GREETING_LENGTH>() else { return Ok(None) };
    if theirs[MECHANISM] != greeting()[MECHANISM] {
        return Err(Error::transport("the peer wants a security mechanism other than NULL"));
    }
    Ok(Some((theirs[10], theirs[11]) >= (3, 1)))
}

pub struct Header {
    pub is_command: bool,
    pub has_more: bool,
    /// The size of the header itself.
    pub size: usize,
    /// As declared, so anything at all.
    pub body: u64,
}

impl Header {
    pub fn read(input: &[u8]) -> Result<Option<Self>> {
        let Some((&flags, rest)) = input.split_first() else { return Ok(None) };
        if flags & !(MORE | LONG | COMMAND) != 0 || flags & (MORE | COMMAND) == MORE | COMMAND {
            return Err(Error::transport(format!("a frame has the flags {flags:#04x}")));
        }
        let length = match flags & LONG {
            0 => rest.first().map(|length| (2, u64::from(*length))),
            _ => rest.first_chunk().map(|length| (9, u64::from_be_bytes(*length))),
        };
        let (is_command, has_more) = (flags & COMMAND != 0, flags & MORE != 0);
        Ok(length.map(|(size, body)| Self { is_command, has_more, size, body }))
    }
}

pub fn write_message(output: &mut Vec<u8>, frames: &[&[u8]]) {
    for (index, frame) in frames.iter().enumerate() {
        write_frame(output, if index + 1 < frames.len() { MORE } else { 0 }, frame);
    }
}

pub fn write_command(output: &mut Vec<u8>, name: &str, data: &[u8]) {
    write_frame(output, COMMAND, &[&[name.len() as u8], name.as_bytes(), data].concat());
}

fn write_frame(output: &mut Vec<u8>, flags: u8, body: &[u8]) {
    match u8::try_from(body.len()) {
        Ok(length) => output.extend([flags, length]),
        Err(_) => {
            output.push(flags | LONG);
            output.extend((body.len() as u64).to_be_bytes());
        }
    }
    output.extend_from_slice(body);
}

/// Splits off a name that is led by its one-byte length, as commands and properties are.
pub fn split_name(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let split = bytes.split_first().and_then(|(length, rest)| rest.split_at_checked(*length as _));
    split.ok_or_else(|| Error::transport("a command is cut short"))
}

pub fn property(name: &str, value: &str) -> Vec<u8> {
    let length = (value.len() as u32).to_be_bytes();
    [&[name.len() as u8], name.as_bytes(), &length, value.as_bytes()].concat()
}

pub fn find_property<'a>(mut properties: &'a [u8], wanted: &str) -> Result<&'a [u8]> {
    while !properties.is_empty() {
        let (name, rest) = split_name(properties)?;
        let (value, rest) = (rest.split_first_chunk())
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as _))
            .ok_or_else(|| Error::transport("a property is cut short"))?;
        if name.eq_ignore_ascii_case(wanted.as_bytes()) {
            return Ok(value);
        }
        properties = rest;
    }
    Err(Error::transport(format!("the peer did not give its {wanted}")))
}
