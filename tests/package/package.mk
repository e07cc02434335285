# make test-package: installs, packs and uses shardfs from a fresh clone. It needs root.

.PHONY: test-package
test-package:
	@fs/package/packages.sh build test git dpkg-dev binutils man-db zsh
	@tests/run.sh tests/package/package.bats
