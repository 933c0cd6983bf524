#!/bin/sh
# Mounts a new ext4 image in the directory $1, and freezes it for as many seconds as each line of
# input says. Input ends when the caller does, however it dies, and then the image goes away.
set -eu
trap '' HUP INT PIPE TERM
cd "$1"
PATH=$PATH:/usr/sbin:/sbin

clean_up() {
    set +e
    if mountpoint -q mount; then
        fsfreeze --unfreeze mount 2>/dev/null
        umount --lazy mount
    fi
    rm -f image
    rmdir mount "$PWD"
}
trap clean_up EXIT

mkdir mount
truncate --size 16G image
mkfs.ext4 -q -E lazy_itable_init=1,lazy_journal_init=1 image
mount -o loop,noinit_itable image mount
echo ready

while read -r seconds; do
    # On a plain directory, fsfreeze would freeze the file system that holds it.
    mountpoint -q mount
    fsfreeze --freeze mount
    sleep "$seconds"
    fsfreeze --unfreeze mount
    echo ready
done
