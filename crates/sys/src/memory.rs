//! A daemon gives back the memory that it does not need while idle, and a job spends little on its own.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How long a daemon has had nothing to do when it calls [`shed_code_over`].
pub const QUIET_SPELL: Duration = Duration::from_millis(250);

static ENDS_WITH_ITS_JOB: AtomicBool = AtomicBool::new(false);

/// For a process that does one job and ends. Its heap grows in big steps and is never trimmed, and
/// [`discard`] frees nothing. Children inherit none of this.
pub fn expect_one_job() {
    ENDS_WITH_ITS_JOB.store(true, Ordering::Relaxed);
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune the allocator.
    unsafe {
        const STEP: c_int = 16 << 20;
        libc::mallopt(libc::M_TOP_PAD, STEP);
        libc::mallopt(libc::M_TRIM_THRESHOLD, c_int::MAX);
        libc::mallopt(libc::M_MMAP_THRESHOLD, STEP);
    }
}

/// Has the kernel supply the next `bytes` of a job's heap at once, which takes about half as long as
/// a fault for each page. What is not needed after all serves later allocations.
pub fn make_ready(bytes: usize) {
    if !ENDS_WITH_ITS_JOB.load(Ordering::Relaxed) {
        return;
    }
    // Once it is dropped, this is where the allocator goes on.
    let mut block = Vec::<u8>::with_capacity(bytes);
    let skipped = block.as_ptr().align_offset(page_bytes());
    if let Some(pages) = block.spare_capacity_mut().get_mut(skipped..) {
        // SAFETY: it changes no content. Before Linux 5.14 it fails, and pages come one by one.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_POPULATE_WRITE) };
    }
}

fn page_bytes() -> usize {
    // SAFETY: it only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Drops plain data that a job is done with as it ends, unless the process's end will free it.
pub fn discard<T>(data: T) {
    if ENDS_WITH_ITS_JOB.load(Ordering::Relaxed) {
        std::mem::forget(data);
    }
}

/// Returns the free part of the heap, and unmaps the program's own code and constants.
pub fn shed() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only hands free pages of the allocator to the kernel.
    unsafe {
        libc::malloc_trim(0);
    }
    unmap_code();
}

/// Unmaps the program's code and constants if more than `bytes` of files are resident. They add up as
/// work varies, and much faster where the kernel caches the program in large pieces, since it maps
/// those whole. With `bytes` above what routine work touches, that work never has to map them again.
pub fn shed_code_over(bytes: usize) {
    if resident_file_bytes().is_some_and(|resident| resident > bytes) {
        unmap_code();
    }
}

fn resident_file_bytes() -> Option<usize> {
    let sizes = std::fs::read_to_string("/proc/self/statm").ok()?;
    Some(sizes.split(' ').nth(2)?.parse::<usize>().ok()? * page_bytes())
}

/// What is still used comes back from the page cache as it is touched.
fn unmap_code() {
    // SAFETY: the callback has the required signature, and does not use the last argument.
    unsafe { libc::dl_iterate_phdr(Some(unmap_read_only_segments), std::ptr::null_mut()) };
}

/// The first object that the loader lists is the program itself, and the walk ends there.
unsafe extern "C" fn unmap_read_only_segments(
    object: *mut libc::dl_phdr_info,
    _: usize,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the loader passes a description that is valid during the call, and its headers.
    let (base, headers, page) = unsafe {
        let object = &*object;
        let headers = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        (object.dlpi_addr as usize, headers, page_bytes())
    };
    for header in headers.iter().filter(|it| it.p_type == libc::PT_LOAD) {
        let start = base + header.p_vaddr as usize;
        // Whole pages only, since one at either end may be shared with a segment that is written.
        let (first, end) =
            (start.next_multiple_of(page), (start + header.p_filesz as usize) / page * page);
        if header.p_flags & libc::PF_W == 0 && first < end {
            // SAFETY: nothing has ever written to these pages, so the file holds the same bytes.
            unsafe { libc::madvise(first as *mut c_void, end - first, libc::MADV_DONTNEED) };
        }
    }
    1
}

#[cfg(test)]
mod tests {
    #[test]
    fn code_constants_and_relocated_data_outlast_it() {
        static WORDS: [&str; 2] = ["kept", "whole"];
        let heap = vec![7_u8; 1 << 16];
        super::shed();
        assert_eq!(std::hint::black_box(&WORDS).join(" "), "kept whole");
        assert!(heap.iter().all(|byte| *byte == 7));
    }
}
