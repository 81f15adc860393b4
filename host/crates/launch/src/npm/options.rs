//! The options of npm 11, pnpm 10, Yarn 4 and bunx that we accept.

use crate::flags::Table;

/// Settings that the download is given.
const NPM_SETTINGS: &str = "--reg|--registry= --*:registry= --//*= --tag= --enjoy-by|--before= \
    --min-release-age= --min-release-age-exclude= --omit= --include= --legacy-peer-deps \
    --allow-git= --allow-remote= \
    --strict-peer-deps -f|--force --userconfig= --globalconfig= --proxy= --https-proxy= --noproxy= \
    --ca= --cafile= --strict-ssl --no-strict-ssl --fetch-retries= --fetch-timeout= --maxsockets=";
const NPM_OTHERS: &str = "-c|--call= -C|--prefix= --node-options= --prefer-online --ignore-existing \
    -y|--yes --loglevel= -s|--silent -q|--quiet -d -dd -ddd --verbose --color --no-color --progress \
    --no-progress --audit --no-audit --fund --no-fund --update-notifier --no-update-notifier \
    --unicode --no-unicode --timing --foreground-scripts --if-present --cache= --logs-dir= \
    --logs-max= --user-agent= --fetch-retry-factor= --fetch-retry-maxtimeout= \
    --fetch-retry-mintimeout= --no-save --no-package-lock --no-workspaces";
const NPM_DROPPED: &str = "--ignore-scripts --allow-scripts= --strict-allow-scripts \
    --dangerously-allow-all-scripts --offline --prefer-offline -n|--no-yes|--no --no-install \
    --engine-strict --shell|--script-shell=";

pub const NPX: Table = Table {
    kept: &["-p|--package=", NPM_SETTINGS, NPM_OTHERS],
    dropped: &[NPM_DROPPED],
    joins_letters: false,
};

/// To npm itself, `-p` means `--parseable`.
pub const NPM: Table =
    Table { kept: &["--package= -p|--parseable", NPM_SETTINGS, NPM_OTHERS], ..NPX };

pub const PNPM: Table = Table {
    kept: &["--package= -C|--dir= --registry= --reporter= --loglevel= -s|--silent --color \
        --no-color --if-present --stream --use-stderr --aggregate-output --reporter-hide-prefix"],
    dropped: &["--allow-build="],
    joins_letters: false,
};

pub const YARN: Table = Table {
    kept: &["-p|--package= --cwd= -q|--quiet -s|--silent"],
    dropped: &["--inspect --inspect-brk"],
    joins_letters: false,
};

pub const BUNX: Table = Table {
    // `-y` is not Bun's own, but it passes over it.
    kept: &["-p|--package= --cwd= --registry= --ca= --cafile= --verbose --silent -y|--yes"],
    dropped: &["-b|--bun --no-install --env-file= --trust --ignore-scripts --use-system-ca \
        --use-openssl-ca --use-bundled-ca"],
    joins_letters: false,
};
