CARGO ?= cargo

.PHONY: build run test e2e lint bench-limiter

build:
	$(CARGO) build --release --locked

run:
	$(CARGO) run --release --locked -- serve

test:
	$(CARGO) test --locked

lint:
	$(CARGO) fmt --check
	$(CARGO) clippy --all-targets --locked -- -D warnings

bench-limiter:
	$(CARGO) bench --locked --bench limiter

e2e:
	$(CARGO) build --locked
	LINKLET=$(CURDIR)/target/debug/linklet tests/yourls/run
