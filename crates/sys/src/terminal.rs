//! The terminal on standard error.
#![allow(unsafe_code)]

/// Its columns and rows, if it is a terminal that knows them.
pub fn size() -> Option<(usize, usize)> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request writes one `winsize`, and that is what the pointer leads to.
    let failed = unsafe { libc::ioctl(libc::STDERR_FILENO, libc::TIOCGWINSZ, &raw mut size) } != 0;
    let is_known = !failed && size.ws_col > 0 && size.ws_row > 0;
    is_known.then(|| (size.ws_col.into(), size.ws_row.into()))
}

/// False while the shell has given the terminal to another job.
pub fn is_in_foreground() -> bool {
    let owner = nix::unistd::tcgetpgrp(std::io::stderr());
    owner.ok().is_none_or(|group| group == nix::unistd::getpgrp())
}
