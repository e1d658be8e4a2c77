//! Password hashing by the system's own `crypt`, which knows every scheme that its logins accept.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::io;
use std::sync::{Mutex, PoisonError};

type Crypt = unsafe extern "C" fn(*const c_char, *const c_char) -> *const c_char;

/// `crypt` returns its answer in one buffer for the whole process.
static BUFFER: Mutex<()> = Mutex::new(());

/// Hashes `password` by `setting`: a scheme and a salt such as `$6$abc`, or an earlier hash.
pub fn hash(password: &str, setting: &str) -> io::Result<String> {
    let (password, setting) = (CString::new(password)?, CString::new(setting)?);
    let crypt = find().ok_or_else(|| io::Error::other("the system has no libcrypt"))?;
    let _buffer = BUFFER.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: both arguments are C strings, and the answer is null or a C string that the lock
    // keeps valid until it is copied.
    let hash = unsafe {
        let answer = crypt(password.as_ptr(), setting.as_ptr());
        (!answer.is_null()).then(|| CStr::from_ptr(answer).to_string_lossy().into_owned())
    };
    let refusal = || io::Error::other("the system's libcrypt refuses that algorithm or salt");
    hash.filter(|hash| !hash.starts_with('*')).ok_or_else(refusal)
}

/// Loaded on demand, since distributions differ in the library's version and few jobs need it.
#[cfg(not(target_env = "musl"))]
fn find() -> Option<Crypt> {
    [c"libcrypt.so.1", c"libcrypt.so.2"].into_iter().find_map(|name| {
        // SAFETY: the library is never unloaded, and POSIX fixes the function's type.
        unsafe {
            let library = libc::dlopen(name.as_ptr(), libc::RTLD_NOW).as_mut()?;
            let function = libc::dlsym(library, c"crypt".as_ptr());
            std::mem::transmute::<*mut libc::c_void, Option<Crypt>>(function)
        }
    })
}

#[cfg(target_env = "musl")]
fn find() -> Option<Crypt> {
    unsafe extern "C" {
        fn crypt(password: *const c_char, setting: *const c_char) -> *const c_char;
    }
    Some(crypt)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hash_is_its_own_setting() {
        let hash = super::hash("secret", "$6$pepper").unwrap();
        assert!(hash.starts_with("$6$pepper$"));
        assert_eq!(super::hash("secret", &hash).unwrap(), hash);
        assert_ne!(super::hash("other", &hash).unwrap(), hash);
    }
}
