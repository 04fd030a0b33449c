# The npm package in js/, and the site in js/web.
.PHONY: js site web test-js lint-js format-js

test: test-js
lint: lint-js
format: format-js

build/emscripten/ready:
	$(call from_conda_forge,--with-dependencies emscripten=4.0.9)
	touch $@

# For a machine without Node.js. Debian 12's own is too old for the package.
export PATH := $(CURDIR)/build/node/bin:$(PATH)
build/node/ready:
	$(call from_conda_forge,--with-dependencies nodejs=20)
	touch $@

js/node_modules/ready: js/package-lock.json | $(if $(shell command -v npm),,build/node/ready)
	tools/apt-install chromium
	cd js && npm ci --no-audit --no-fund --ignore-scripts
	touch $@

build/js/build.ninja: | .venv/ready build/emscripten/ready
	build/emscripten/bin/emcmake cmake -S js/wasm -B $(@D)

js: build/js/build.ninja js/node_modules/ready
	cmake --build build/js
	cd js && npx tsc && cp src/rewriter/cleave.d.ts dist/rewriter && chmod +x dist/bin.js

site: js .venv/ready
	rm -rf build/site
	node js/tools/site.js build/site
	$(BIN)/python js/web/examples.py build/site/examples

web: site
	node js/tools/serve-site.js $(PORT)

test-js: site build
	cd js && npm test
	$(BIN)/pytest -q tests/wasm/program.py

lint-js: js
	cd js && npm run lint

format-js: js/node_modules/ready
	cd js && npm run format
