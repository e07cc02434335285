# make install, make uninstall and make deb.

# mount(8) looks for its helpers in /sbin, whatever the prefix. Empty leaves the helper out.
HELPER_DIR ?= $(if $(DESTDIR)$(filter 0,$(shell id -u)),/sbin)
TOP := $(DESTDIR)$(PREFIX)
HELPER := $(if $(HELPER_DIR),$(DESTDIR)$(HELPER_DIR)/mount.fuse.shardfs)

.PHONY: install uninstall deb

install: $(PROGRAM)
	install -D $(PROGRAM) "$(TOP)/bin/shardfs"
	install -Dm644 docs/shardfs.1 "$(TOP)/share/man/man1/shardfs.1"
	install -Dm644 fs/package/completion.bash "$(TOP)/share/bash-completion/completions/shardfs"
	install -Dm644 fs/package/completion.zsh "$(TOP)/share/zsh/$(ZSH_FUNCTIONS)/_shardfs"
	install -Dm644 -t "$(TOP)/share/doc/shardfs" README.md LICENSE
	install -Dm644 -t "$(TOP)/share/doc/shardfs/docs" docs/*.md docs/*.png
	$(if $(HELPER),mkdir -p "$(dir $(HELPER))" && ln -sf "$(PREFIX)/bin/shardfs" "$(HELPER)")

ZSH_FUNCTIONS ?= site-functions

uninstall:
	rm -f "$(TOP)/bin/shardfs" "$(TOP)/share/man/man1/shardfs.1" $(if $(HELPER),"$(HELPER)") \
	    "$(TOP)/share/bash-completion/completions/shardfs" \
	    "$(TOP)/share/zsh/$(ZSH_FUNCTIONS)/_shardfs"
	rm -rf "$(TOP)/share/doc/shardfs"

deb:
	@fs/package/packages.sh build dpkg-dev binutils
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s $(JOBS) install DESTDIR=$(abspath $(BUILD))/deb/debian/shardfs PREFIX=/usr \
	    HELPER_DIR=/usr/sbin ZSH_FUNCTIONS=vendor-completions
	@fs/package/deb.sh $(BUILD)/deb $(VERSION)
