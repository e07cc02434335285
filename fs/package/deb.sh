#!/bin/bash
# deb.sh DIR VERSION: packs the files in DIR/debian/shardfs, and leaves the package beside DIR.
set -euo pipefail
umask 022
cd "$1"
root=debian/shardfs

strip $root/usr/bin/shardfs
gzip -9n $root/usr/share/man/man1/shardfs.1
mv $root/usr/share/doc/shardfs/{LICENSE,copyright}
printf 'Source: shardfs\n\nPackage: shardfs\nArchitecture: any\n' >debian/control
libraries=$(dpkg-shlibdeps -O $root/usr/bin/shardfs)
mkdir $root/DEBIAN
cat >$root/DEBIAN/control <<END
Package: shardfs
Version: $2
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEB_MAINTAINER:-The shardfs authors}
Installed-Size: $(du -sk $root | cut -f 1)
Depends: fuse3, ${libraries#*=}
Recommends: ca-certificates
Section: science
Priority: optional
Description: sharded ML datasets as ordinary read-only files
 Mounts tar, zip, JSONL, Parquet and Arrow shards, on a disk or a server, as a tree of
 splits, samples and classes, with nothing extracted.
END
dpkg-deb --root-owner-group --build $root ..
