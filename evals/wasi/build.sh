#!/bin/bash
# Builds the servers named, or all, as OUT/{rust,go,python,js}.wasm; `forms` gives
# OUT/{command,spin,extism,wasmcp,unwind}.wasm. The toolchains go to OUT.
# Needs rustup, Python, Node and either Go 1.24 or micromamba.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: build.sh OUT [SERVER...]}"
out=$(cd "$1" && pwd)
shift
[ $# -gt 0 ] || set -- rust go python js forms

GO=1.26.3
COMPONENTIZE_PY=0.25.1
JCO=1.42.0

build_rust() {
  rustup target add wasm32-wasip2
  cargo build --quiet --locked --manifest-path "$here/rust/Cargo.toml" \
    --target wasm32-wasip2 --target-dir "$out/target"
  cp "$out/target/wasm32-wasip2/debug/rmcp-notes.wasm" "$out/rust.wasm"
}

# build_form NAME TARGET [FLAG...]
build_form() {
  cargo build --quiet --locked --manifest-path "$here/forms/Cargo.toml" --package "notes-$1" \
    --target "$2" --target-dir "$out/target" "${@:3}"
  cp "$out/target/$2"/debug/notes[-_]"$1.wasm" "$out/$1.wasm"
}

build_forms() {
  rustup target add wasm32-wasip1 wasm32-wasip2
  rustup component add rust-src
  for form in command spin wasmcp; do build_form "$form" wasm32-wasip2; done
  build_form extism wasm32-wasip1
  # Rust ships its standard library for Wasm without unwinding, so that is built here.
  RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Cpanic=unwind -Cllvm-args=-wasm-use-legacy-eh=false" \
    build_form unwind wasm32-wasip1 -Zbuild-std=std,panic_unwind
}

build_go() {
  local PATH=$out/go-$GO/bin:$PATH
  if ! GOOS=wasip1 GOARCH=wasm go list os >/dev/null 2>&1; then
    micromamba create --yes --quiet --prefix "$out/go-$GO" --channel conda-forge "go-nocgo=$GO"
    hash -r
  fi
  cd "$here/go"
  gofmt -d . | diff /dev/null -
  export GOOS=wasip1 GOARCH=wasm GOCACHE=$out/go-cache
  go build -buildvcs=false -ldflags=-s -o "$out/go.wasm"
  go vet
}

build_python() {
  [ -d "$out/py" ] || python3 -m venv "$out/py"
  "$out/py/bin/pip" install --quiet --disable-pip-version-check "componentize-py==$COMPONENTIZE_PY"
  "$out/py/bin/componentize-py" --quiet --wit-path "$here/python/world.wit" \
    componentize --python-path "$here/python" --output "$out/python.wasm" app
}

build_js() {
  npm install --silent --ignore-scripts --prefix "$out/js" "@bytecodealliance/jco@$JCO"
  rm -rf "$out/js/wit"
  mkdir "$out/js/wit"
  cp -r "$out/js/node_modules/@bytecodealliance/jco/lib/wit/builtin/0.2.12" "$out/js/wit/deps"
  # The JavaScript engine exports this earlier release, whose interfaces jco does not ship in full.
  sed -i 's/0\.2\.12/0.2.10/g' "$out"/js/wit/deps/*/*.wit
  cp "$here/js/world.wit" "$out/js/wit"
  "$out/js/node_modules/.bin/jco" componentize "$here/js/server.js" --wit "$out/js/wit" \
    --out "$out/js.wasm"
}

for server; do
  digest=$(cd "$here" && find build.sh "$server" -name __pycache__ -prune -o -name target -prune \
    -o -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
  if [ "$digest" != "$(cat "$out/$server.digest" 2>/dev/null)" ]; then
    ("build_$server")
    echo "$digest" >"$out/$server.digest"
  fi
done
