#!/bin/sh
# install.sh VENV PIP_ARGUMENTS...: make or mend a virtual environment, and install Tocsin in it.
# Run it in the checkout. It returns at once when there is nothing to do.
#   PYTHON  the interpreter of a new environment
#   GPU     yes or no; unset, whether nvidia-smi finds one
#   TORCH   the release of PyTorch's CPU build
set -eu
venv=$1
shift
wanted="$*"
python=$venv/bin/python
torch="torch==${TORCH:-2.13.0}+cpu"

fail() {
    echo "tocsin: $*" >&2
    exit 1
}

recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

create() {
    for candidate in ${PYTHON:-python3 python3.13 python3.12 python3.11 python3.14 python}; do
        if recent "$candidate"; then
            echo "Creating $venv with $("$candidate" --version)." >&2
            "$candidate" -m venv --clear "$venv" ||
                fail "Cannot create $venv. On Debian or Ubuntu: sudo apt install python3-venv"
            return
        fi
    done
    found=$("${PYTHON:-python3}" --version 2>&1) || found="not installed"
    fail "Python 3.11 or newer is needed, and ${PYTHON:-python3} is $found." \
        "Install one, then: make run PYTHON=/path/to/python"
}

has_gpu() {
    if [ -n "${GPU:-}" ]; then [ "$GPU" = yes ]; else nvidia-smi -L 2>/dev/null | grep -q '^GPU'; fi
}

# PyPI's torch for Linux brings 3 GB of CUDA. A mirror that pip is set up for may have the CPU build.
install_cpu_torch() {
    echo "No NVIDIA GPU here, so installing PyTorch's CPU build." >&2
    "$python" -m pip install -q --no-deps --retries 1 "$torch" 2>/dev/null ||
        "$python" -m pip install --no-deps --retries 2 --timeout 15 \
            --index-url https://download.pytorch.org/whl/cpu "$torch" ||
        fail "Cannot get $torch for $("$python" --version) from download.pytorch.org. Check the connection," \
            "or set PIP_FIND_LINKS to a folder with that wheel. TORCH=VERSION takes another release."
}

# Written last, so that an install that was cut short is taken up again. Scripts hold the checkout's path.
stamp() {
    echo "$venv/.installed-$({ pwd && echo "$1" && cat pyproject.toml; } | cksum | cut -d' ' -f1)"
}

[ -f "$(stamp "$wanted")" ] && [ -x "$venv/bin/tocsin" ] && [ -x "$python" ] && exit

recent "$python" && "$python" -m pip --version >/dev/null 2>&1 || create

# pip takes a half-unpacked package for a whole one. INSTALLER is among the last files that it writes.
for record in "$venv"/lib/python*/site-packages/*.dist-info; do
    [ -f "$record/INSTALLER" ] || rm -rf "$record"
done

if [ "$(uname)" = Linux ] && ! has_gpu && ! "$python" -m pip show -q torch 2>/dev/null; then
    install_cpu_torch
fi
"$python" -m pip install "$@" || fail "The install failed. Run it again to go on from here."
touch "$(stamp "$wanted")" "$(stamp "${wanted%%\[*}")" # with extras, it is also installed without
