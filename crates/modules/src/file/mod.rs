//! The `file` functions.

mod backups;
mod change;
mod content;
mod edit;
mod find;
mod inspect;
mod owners;
mod paths;

use std::fs::Metadata;
use std::path::Path;

use api::{Error, Module, Result};
use host::file::FilePath;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("file", &[
    backups::LIST_BACKUPS,
    backups::LIST_BACKUPS.alias("file.list_backup"),
    backups::LIST_BACKUPS_DIR,
    backups::RESTORE_BACKUP,
    backups::DELETE_BACKUP,
    backups::DELETE_BACKUP.alias("file.remove_backup"),
    change::MKDIR,
    change::MAKEDIRS,
    change::MAKEDIRS_PERMS,
    change::REMOVE,
    change::RMDIR,
    change::RENAME,
    change::RELOCATE,
    change::COPY,
    change::SYMLINK,
    change::LINK,
    change::TOUCH,
    change::TRUNCATE,
    change::SEEK_WRITE,
    change::MKNOD,
    change::MKNOD_CHRDEV,
    change::MKNOD_BLKDEV,
    change::MKNOD_FIFO,
    content::READ,
    content::SEEK_READ,
    content::GET_HASH,
    content::GET_SUM,
    content::CHECK_HASH,
    content::GET_SOURCE_SUM,
    content::EXTRACT_HASH,
    content::SOURCE_LIST,
    content::GET_DIFF,
    content::APPLY_TEMPLATE_ON_CONTENTS,
    content::CONTAINS,
    content::CONTAINS_REGEX,
    content::CONTAINS_GLOB,
    content::GREP,
    edit::REPLACE,
    edit::SEARCH,
    edit::BLOCKREPLACE,
    edit::LINE,
    edit::COMMENT_LINE,
    edit::COMMENT,
    edit::UNCOMMENT,
    edit::APPEND,
    edit::PREPEND,
    edit::WRITE,
    edit::PATCH,
    find::FIND,
    inspect::FILE_EXISTS,
    inspect::DIRECTORY_EXISTS,
    inspect::PATH_EXISTS_GLOB,
    inspect::IS_LINK,
    inspect::IS_HARDLINK,
    inspect::IS_CHRDEV,
    inspect::IS_BLKDEV,
    inspect::IS_FIFO,
    inspect::GET_DEVMM,
    inspect::ACCESS,
    inspect::STATS,
    inspect::LSTAT,
    inspect::STATVFS,
    inspect::READLINK,
    inspect::READDIR,
    inspect::DISKUSAGE,
    inspect::OPEN_FILES,
    owners::UID_TO_USER,
    owners::GID_TO_GROUP,
    owners::USER_TO_UID,
    owners::GROUP_TO_GID,
    owners::GET_UID,
    owners::GET_GID,
    owners::GET_USER,
    owners::GET_GROUP,
    owners::GET_MODE,
    owners::SET_MODE,
    owners::CHOWN,
    owners::LCHOWN,
    owners::CHGRP,
    owners::CHECK_PERMS,
    owners::LSATTR,
    owners::CHATTR,
    owners::GET_SELINUX_CONTEXT,
    owners::SET_SELINUX_CONTEXT,
    owners::RESTORECON,
    paths::BASENAME,
    paths::DIRNAME,
    paths::JOIN,
    paths::NORMPATH,
    paths::PARDIR,
]);

fn absolute(path: &FilePath) -> Result<&Path> {
    path.absolute().map_err(|_| Error::invocation(format!("File path must be absolute: {path}")))
}

/// A symlink that leads nowhere has its own status either way.
fn status_of(path: &FilePath, follow_symlinks: bool) -> Result<Metadata> {
    let followed = follow_symlinks.then(|| path.metadata().ok()).flatten();
    let status = followed.or_else(|| path.symlink_metadata().ok());
    status.ok_or_else(|| Error::new(format!("Path not found: {path}")))
}
