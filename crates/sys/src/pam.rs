//! Checks passwords with PAM. The library is loaded when first needed, so the binary runs on hosts
//! that lack it.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

const SUCCESS: c_int = 0;
const BUFFER_ERROR: c_int = 5;
const CONVERSATION_ERROR: c_int = 19;
const PROMPT_HIDDEN: c_int = 1;
const PROMPT_SHOWN: c_int = 2;
/// `PAM_SILENT`, and `PAM_DISALLOW_NULL_AUTHTOK`: an account without a password admits nobody.
const FLAGS: c_int = 0x8000 | 0x0001;

#[repr(C)]
struct Message {
    style: c_int,
    text: *const c_char,
}

#[repr(C)]
struct Response {
    text: *mut c_char,
    unused: c_int,
}

type Converse =
    unsafe extern "C" fn(c_int, *const *const Message, *mut *mut Response, *mut c_void) -> c_int;

#[repr(C)]
struct Conversation {
    converse: Converse,
    answers: *mut c_void,
}

struct Answers {
    user: CString,
    password: CString,
}

type Handle = *mut c_void;
type Start =
    unsafe extern "C" fn(*const c_char, *const c_char, *const Conversation, *mut Handle) -> c_int;
type Step = unsafe extern "C" fn(Handle, c_int) -> c_int;
type Describe = unsafe extern "C" fn(Handle, c_int) -> *const c_char;

struct Library {
    start: Start,
    authenticate: Step,
    check_account: Step,
    end: Step,
    describe: Describe,
}

/// Succeeds if the password is right and the account may be used. It can take seconds to fail.
pub fn authenticate(service: &str, user: &str, password: &str) -> io::Result<()> {
    let library = library()?;
    transact(library, service, user, password, &[library.authenticate, library.check_account])
}

/// Succeeds if the account exists, and has not expired or been barred.
pub fn check_account(service: &str, user: &str) -> io::Result<()> {
    let library = library()?;
    transact(library, service, user, "", &[library.check_account])
}

fn library() -> io::Result<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let loaded = LIBRARY.get_or_init(load).as_ref();
    loaded.ok_or_else(|| io::Error::other("libpam.so.0 cannot be loaded"))
}

fn load() -> Option<Library> {
    // SAFETY: the names are C strings, each symbol is given the type that PAM's header declares for
    // it, and the library is never closed.
    unsafe {
        let library = libc::dlopen(c"libpam.so.0".as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        let library = ptr::NonNull::new(library)?.as_ptr();
        let symbol =
            |name: &CStr| Some(libc::dlsym(library, name.as_ptr())).filter(|it| !it.is_null());
        let step = |name| symbol(name).map(|it| mem::transmute::<*mut c_void, Step>(it));
        Some(Library {
            start: mem::transmute::<*mut c_void, Start>(symbol(c"pam_start")?),
            authenticate: step(c"pam_authenticate")?,
            check_account: step(c"pam_acct_mgmt")?,
            end: step(c"pam_end")?,
            describe: mem::transmute::<*mut c_void, Describe>(symbol(c"pam_strerror")?),
        })
    }
}

fn transact(
    library: &Library,
    service: &str,
    user: &str,
    password: &str,
    steps: &[Step],
) -> io::Result<()> {
    let service = CString::new(service)?;
    let answers = Answers { user: CString::new(user)?, password: CString::new(password)? };
    let conversation = Conversation { converse, answers: (&raw const answers).cast_mut().cast() };
    let mut handle = ptr::null_mut();
    // SAFETY: the strings and the conversation outlive the transaction, which ends here, and the
    // handle is used only if it was made. Linux-PAM describes a status without one.
    unsafe {
        let mut status =
            (library.start)(service.as_ptr(), answers.user.as_ptr(), &conversation, &mut handle);
        if status == SUCCESS {
            let mut statuses = steps.iter().map(|step| step(handle, FLAGS));
            status = statuses.find(|status| *status != SUCCESS).unwrap_or(SUCCESS);
            (library.end)(handle, status);
        }
        if status == SUCCESS {
            return Ok(());
        }
        let reason = CStr::from_ptr((library.describe)(ptr::null_mut(), status));
        Err(io::Error::other(format!("PAM: {}", reason.to_string_lossy())))
    }
}

/// Answers a hidden prompt with the password, and a shown one with the name.
unsafe extern "C" fn converse(
    count: c_int,
    messages: *const *const Message,
    responses: *mut *mut Response,
    answers: *mut c_void,
) -> c_int {
    let Ok(count @ 1..) = usize::try_from(count) else { return CONVERSATION_ERROR };
    // SAFETY: PAM passes `count` messages and the pointer that `transact` gave it. It frees the
    // responses and their texts with `free`, so they come from the C allocator.
    unsafe {
        let answers = &*answers.cast::<Answers>();
        let replies = libc::calloc(count, size_of::<Response>()).cast::<Response>();
        if replies.is_null() {
            return BUFFER_ERROR;
        }
        for index in 0..count {
            (*replies.add(index)).text = match (**messages.add(index)).style {
                PROMPT_HIDDEN => libc::strdup(answers.password.as_ptr()),
                PROMPT_SHOWN => libc::strdup(answers.user.as_ptr()),
                _ => ptr::null_mut(),
            };
        }
        *responses = replies;
    }
    SUCCESS
}
