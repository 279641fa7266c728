# PYTHON=python3.12 chooses the interpreter. ARGS go to the command: make run ARGS=posts.csv
SOURCE := agents cli core ingest models storage trainer triage web

.PHONY: run test lint install

run: install
	.venv/bin/tocsin run $(ARGS)

test:
	@sh deploy/install.sh .venv -e '.[test]'
	.venv/bin/python -P -m pytest $(ARGS)

# The folders import each other as parts of `tocsin`, so mypy is shown the checkout under that name.
lint:
	@sh deploy/install.sh .venv -e '.[lint]'
	.venv/bin/python -m ruff check .
	.venv/bin/python -m ruff format --check .
	@link=$$(mktemp -d) && trap 'rm -r "$$link"' EXIT && ln -s "$$PWD" "$$link/tocsin" && cd "$$link" && \
	    tocsin/.venv/bin/python -m mypy --strict --config-file tocsin/pyproject.toml \
	    --cache-dir tocsin/.mypy_cache --explicit-package-bases $(addprefix tocsin/,$(SOURCE))

install:
	@sh deploy/install.sh .venv -e .

# The settings of docker-compose.yml, with new secrets.
.env:
	@umask 077 && while IFS= read -r line; do \
	    case $$line in *_PASSWORD= | [A-Z]*_TOKEN=) line=$$line$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n');; esac; \
	    printf '%s\n' "$$line"; \
	done < deploy/example.env > $@
	@echo "Wrote .env. Choose your sources and where alerts go in it, then: docker compose up -d --build"
