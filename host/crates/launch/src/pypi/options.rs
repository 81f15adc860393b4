//! The options of uv 0.13 and pipx 1.21 that we accept.

use crate::flags::Table;

const UV_SHARED: &str = "-w|--with= --with-editable= --with-requirements= -p|--python= --directory= \
    --project= --env-file= --no-env-file --isolated --index= --default-index= -i|--index-url= \
    --extra-index-url= -f|--find-links= --no-index --index-strategy= --exclude-newer= --resolution= \
    --prerelease= --pre --no-sources --trusted-host|--allow-insecure-host= --config-file= \
    --no-config --refresh --refresh-package= --force-reinstall|--reinstall --reinstall-package= \
    -U|--upgrade -P|--upgrade-package= -n|--no-cache";
const UV_WITHOUT_EFFECT: &str = "-q|--quiet -v|--verbose --color= --no-color --no-progress \
    --cache-dir= --link-mode= --native-tls --no-native-tls --system-certs --no-system-certs \
    --offline --no-offline --compile|--compile-bytecode --no-compile|--no-compile-bytecode \
    --no-upgrade --no-reinstall --no-refresh --build --binary --build-isolation --show-resolution \
    --no-installer-metadata --no-python-downloads --allow-python-downloads --no-preview \
    --no-require-build-hashes";
const UV_DROPPED: &str = "--python-preference= --python-fetch= --managed-python --no-managed-python \
    --keyring-provider= --fork-strategy= --preview --preview-feature|--preview-features= \
    --no-build-isolation --no-build-isolation-package= --require-build-hashes";
const UV_TOOL: &str = "--from= -c|--constraint|--constraints=";
const UV_PROJECT: &str = "--package= --extra= --all-extras --no-all-extras --no-extra= --group= \
    --dev --no-dev --no-group= --all-groups --no-default-groups \
    --frozen --no-frozen --locked --no-locked --no-sync --active \
    --no-active --no-workspace|--no-project -s|--script -m|--module --editable --no-editable \
    --no-editable-package= --exact --no-exact|--inexact --max-recursion-depth=";

pub const UVX: Table = Table {
    kept: &[UV_SHARED, UV_WITHOUT_EFFECT, UV_TOOL],
    dropped: &[UV_DROPPED, "-b|--build-constraint|--build-constraints="],
    joins_letters: true,
};

pub const UV_RUN: Table = Table {
    kept: &[UV_SHARED, UV_WITHOUT_EFFECT, UV_PROJECT],
    dropped: &[UV_DROPPED],
    joins_letters: true,
};

pub const PIPX: Table = Table {
    kept: &[
        "--spec= --with= --python= -i|--index-url= --pip-args= --backend= --no-cache --refresh \
        -e|--editable -q|--quiet -v|--verbose --skip-maintenance --global --no-path-check",
    ],
    dropped: &["--fetch-python= --fetch-missing-python --system-site-packages"],
    joins_letters: true,
};

/// What `pipx run --pip-args` may hold.
pub const PIP: Table = Table {
    kept: &["-i|--index-url= --extra-index-url= -f|--find-links= --no-index --pre \
        --trusted-host|--allow-insecure-host= -c|--constraint|--constraints= -U|--upgrade \
        --no-cache-dir|--no-cache -q|--quiet --disable-pip-version-check"],
    dropped: &[],
    joins_letters: true,
};
