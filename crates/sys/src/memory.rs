//! A daemon gives back the memory that it needed only to start, and a job takes its own in big steps.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

/// For a process that does one job and ends. A large tree otherwise spends a third of its time in
/// page faults, and in growing and trimming the heap. Children inherit none of this.
pub fn grow_in_big_steps() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these tune the allocator and advise the kernel, and none changes what memory holds.
    unsafe {
        const STEP: c_int = 64 << 20;
        const HUGE_PAGE: usize = 2 << 20;
        libc::mallopt(libc::M_TOP_PAD, STEP);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * STEP);
        libc::mallopt(libc::M_MMAP_THRESHOLD, STEP / 2);
        // A small job stays below this, and so never waits for a huge page to be cleared.
        let first = (libc::sbrk(0) as usize + HUGE_PAGE / 2).next_multiple_of(HUGE_PAGE);
        // More than the heap has left, so it takes its first step.
        libc::free(std::hint::black_box(libc::malloc(HUGE_PAGE / 2)));
        if let Some(length) = (libc::sbrk(0) as usize).checked_sub(first) {
            libc::madvise(first as *mut c_void, length, libc::MADV_HUGEPAGE);
        }
    }
}

/// Returns the free part of the heap, and unmaps the program's own code and constants. Those that
/// are still used come back from the page cache as they are touched.
pub fn shed() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only hands free pages of the allocator to the kernel.
    unsafe {
        libc::malloc_trim(0);
    }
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
        (object.dlpi_addr as usize, headers, libc::sysconf(libc::_SC_PAGESIZE) as usize)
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
        super::grow_in_big_steps();
        let heap = vec![7_u8; 1 << 16];
        super::shed();
        assert_eq!(std::hint::black_box(&WORDS).join(" "), "kept whole");
        assert!(heap.iter().all(|byte| *byte == 7));
    }
}
