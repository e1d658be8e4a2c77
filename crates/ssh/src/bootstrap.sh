# Starts the agent on a host, taking a copy of the binary from standard input if it has none.
# It runs as the user that the job is for, with these variables set:
#   mark parent suffix hash size system afresh agent

say() {
  printf '\n%s %s\n' "$mark" "$*"
}

# The exit code, and why.
refuse() {
  [ -z "$part" ] || rm -f "$part"
  say "refused $*"
  exit "$1"
}

part=
folder=$parent/.sylvite-$(id -u)$suffix
binary=$folder/sylvite-$hash

# Its name is easy to guess and its parent open to all, so whose it is must be checked.
[ -d "$folder" ] || (mkdir -p "$parent" && umask 077 && mkdir -p "$folder") ||
  refuse 73 "Cannot make the folder $folder. Name another place as thin_dir in the roster."
[ ! -L "$folder" ] && [ -O "$folder" ] && chmod 700 "$folder" ||
  refuse 73 "$folder is a link, or another user's. Remove it, or name another thin_dir."

if [ "$afresh" = true ] || [ ! -x "$binary" ]; then
  found=$(uname -sm)
  [ "$found" = "$system" ] ||
    refuse 10 "This host cannot run Sylvite: it is $found, and the binary is for $system."
  part=$folder/sylvite-part-$$
  say send
  # All of it is read even if the disk is full, or the sender would wait for ever.
  head -c "$size" | { cat >"$part" || cat >/dev/null; }
  [ "$(($(wc -c <"$part")))" = "$size" ] ||
    refuse 11 "The binary ($size bytes) could not be written to $folder."
  chmod 700 "$part"
  why=$("$part" --version 2>&1 </dev/null) ||
    refuse 10 "This host cannot run Sylvite from $folder. It needs a recent glibc, and a thin_dir" \
      "that is not mounted noexec. The host said:" "$(printf %s "$why" | tr '\n' ' ')"
  mv -f "$part" "$binary" || refuse 11 "The binary could not be put in $folder."
  find "$folder" -maxdepth 1 -name 'sylvite-*' -mtime +7 -exec rm -f {} + 2>/dev/null
fi
exec "$binary" "$agent" "$folder"
