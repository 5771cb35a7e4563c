CARGO ?= cargo
CARGO_TARGET_DIR ?= target
PREFIX ?= /usr/local
# For `dist`, `deb` and `image`: x86_64 or aarch64.
ARCH ?= $(shell uname -m)
MAINTAINER ?= $(shell git log -1 --format='%an <%ae>')

VERSION := $(shell sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q}' Cargo.toml)
TRIPLE := $(ARCH)-unknown-linux-gnu
STATIC := dist/linklet-$(VERSION)-$(ARCH)
DEBIAN_ARCH_x86_64 := amd64
DEBIAN_ARCH_aarch64 := arm64
DEBIAN_ROOT := $(CARGO_TARGET_DIR)/debian-$(ARCH)
# For another machine's program: what links it, and what runs it for its man page.
ifneq ($(ARCH),$(shell uname -m))
LINKER := -C linker=$(ARCH)-linux-gnu-gcc
EMULATOR := qemu-$(ARCH)
endif

# What `install` installs.
PROGRAM ?= $(CARGO_TARGET_DIR)/release/linklet
ROOT := $(DESTDIR)$(PREFIX)
DOCS := $(ROOT)/share/doc/linklet
UNITS := linklet.service linklet.socket linklet-https.socket linklet-backup.service linklet-backup.timer
SETTINGS := $(DESTDIR)/etc/linklet/linklet.toml
# $(call put,FILE,COMMAND) installs what COMMAND prints, and fails if it does.
put = install -Dm644 /dev/null "$(1)" && $(2) >"$(1)"
relocated = sed -E 's:/usr/(bin|share/doc)/linklet:$(PREFIX)/\1/linklet:g' systemd/$(1)

SUITES := tests/acme/run tests/clients/run tests/openapi/run tests/proxy/run tests/e2e/run

.PHONY: build run test lint e2e stress fuzz bench bench-limiter dist deb test-package install install-docs
.PHONY: image test-image test-programs $(SUITES)

build:
	$(CARGO) build --release --locked

run:
	$(CARGO) run --release --locked -- serve

test:
	$(CARGO) test --locked

lint:
	$(CARGO) fmt --check
	$(CARGO) clippy --all-targets --locked -- -D warnings

# With --jobs, side by side.
e2e: $(SUITES)

$(SUITES): test-programs
	LINKLET="$(abspath $(CARGO_TARGET_DIR))/debug/linklet" $@

# The same build as `test`'s. `cargo build` would compile linklet again, with other features.
test-programs:
	$(CARGO) test --locked --no-run

stress:
	tests/stress/run

fuzz:
	tests/fuzz/run

# CORPUS, a file of URLs, reaches it as a variable.
bench:
	$(CARGO) bench --locked --bench compare

bench-limiter:
	$(CARGO) bench --locked --bench limiter

dist:
	RUSTFLAGS="$(RUSTFLAGS) -C target-feature=+crt-static $(LINKER)" \
		$(CARGO) build --release --locked --target $(TRIPLE)
	install -D $(CARGO_TARGET_DIR)/$(TRIPLE)/release/linklet $(STATIC)

deb: dist
	rm -rf $(DEBIAN_ROOT)
	$(MAKE) install PROGRAM=$(STATIC) DESTDIR=$(DEBIAN_ROOT) PREFIX=/usr
	systemd/debian/build $(DEBIAN_ROOT) $(ARCH) $(DEBIAN_ARCH_$(ARCH)) $(VERSION) "$(MAINTAINER)" dist

image: deb
	container/build $(DEBIAN_ROOT) $(DEBIAN_ARCH_$(ARCH)) $(VERSION) $(STATIC).oci.tar

test-image: image
	tests/package/image $(STATIC).oci.tar $(VERSION)

test-package: deb
	tests/package/run dist/linklet_$(VERSION)_$(DEBIAN_ARCH_$(ARCH)).deb

# Built only if it is missing, since root often has no Rust.
$(CARGO_TARGET_DIR)/release/linklet:
	$(MAKE) build

install: $(PROGRAM) install-docs
	install -D $(PROGRAM) "$(ROOT)/bin/linklet"
	@$(foreach unit,$(UNITS),$(call put,$(ROOT)/lib/systemd/system/$(unit),$(call relocated,$(unit))) &&) true
	install -Dm644 systemd/linklet.sysusers "$(ROOT)/lib/sysusers.d/linklet.conf"
	test -e "$(SETTINGS)" || { $(call put,$(SETTINGS),$(call relocated,linklet.toml)); }
	$(call put,$(ROOT)/share/man/man1/linklet.1,$(EMULATOR) $(PROGRAM) man)
	$(call put,$(ROOT)/share/bash-completion/completions/linklet,$(EMULATOR) $(PROGRAM) completions bash)
	$(call put,$(ROOT)/share/zsh/site-functions/_linklet,$(EMULATOR) $(PROGRAM) completions zsh)
	$(call put,$(ROOT)/share/fish/vendor_completions.d/linklet.fish,$(EMULATOR) $(PROGRAM) completions fish)

install-docs:
	install -Dm644 -t "$(DOCS)" LICENSE $(wildcard docs/*.md docs/*.png)
	install -Dm644 -t "$(DOCS)/examples" systemd/proxy/* container/compose.yaml
	sed -Ei 's:]\(\.\./(systemd/proxy|container)/:](examples/:g' "$(DOCS)"/*.md
