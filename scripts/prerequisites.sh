# shellcheck shell=bash
# Sourced by the other scripts. Each function installs something only if it is missing, and says so.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

die() {
  echo "error: $1" >&2
  echo "help: $2" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_programs PROGRAM:PACKAGE...
need_programs() {
  local pair packages=()
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || packages+=("${pair#*:}")
  done
  install_packages "${packages[@]}"
}

need_packages() {
  local package missing=()
  for package in "$@"; do
    dpkg -s "$package" >/dev/null 2>&1 || missing+=("$package")
  done
  install_packages "${missing[@]}"
}

install_packages() {
  (($#)) || return 0
  command -v apt-get >/dev/null || die "these are missing: $*" "install them with your package manager"
  echo "installing with apt-get: $*" >&2
  as_root apt-get -qq -o DPkg::Lock::Timeout=300 update >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "$@" >/dev/null
}

need_wasm_target() {
  compgen -G "$(rustc --print target-libdir --target wasm32-wasip2)/libstd-*.rlib" >/dev/null && return 0
  echo "installing the Rust target wasm32-wasip2" >&2
  rustup target add wasm32-wasip2 && return 0
  echo "rustup cannot download it, so it is built from source" >&2
  "$repository/scripts/build-wasip2-target"
}

need_build_tools() {
  command -v cargo >/dev/null || die "cargo is missing" "install Rust 1.95 or later with rustup"
  need_programs cc:build-essential redis-server:redis-server
  need_wasm_target
}

# build_guests WORKSPACE [FLAG...] puts that workspace's components into $guests.
guests=$repository/target/guests/wasm32-wasip2/release
build_guests() {
  (cd "$repository/$1" && cargo build --locked --release --target wasm32-wasip2 --target-dir "${guests%/*/*}" "${@:2}")
}

# Unpacks Debian's MediaWiki under target/, and installs the PHP that it needs.
need_mediawiki() {
  need_packages php-cli php-redis php-sqlite3 php-intl php-mbstring php-xml
  [[ -e $repository/target/mediawiki/ready ]] || echo "unpacking Debian's MediaWiki in target/mediawiki" >&2
  "$repository/tests/mediawiki-client" setup "$repository/target/mediawiki"
}

# need_node_packages FOLDER installs what its lock file names.
need_node_packages() {
  need_programs node:nodejs npm:npm
  local project=$repository/$1
  [[ $project/node_modules/.package-lock.json -nt $project/package-lock.json ]] && return 0
  echo "installing with npm: the packages of $1" >&2
  (cd "$project" && npm ci --silent --no-audit --no-fund)
}

need_python() {
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv
}

# need_python_packages FOLDER REQUIREMENTS installs what that file names, into a virtualenv in target/tools/FOLDER.
need_python_packages() {
  need_python
  local wanted=$repository/$2 folder=$tools/$1
  cmp -s "$wanted" "$folder/requirements.txt" && return 0
  echo "installing with pip: the packages of $2" >&2
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$wanted"
  cp "$wanted" "$folder"
}

# need_from_conda_forge FOLDER PACKAGE installs a package into target/tools/FOLDER.
tools=$repository/target/tools
need_from_conda_forge() {
  [[ -d $tools/$1/bin ]] && return 0
  command -v micromamba >/dev/null || die "$2 is missing" "install it, or install micromamba so that this script can"
  echo "installing with micromamba: $2" >&2
  micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "$2" >&2
}

# Go has had the target wasip1 since 1.21, which is newer than Debian 12's.
need_go() {
  [[ $(go tool dist list 2>/dev/null) == *wasip1* ]] && return 0
  need_from_conda_forge go go-nocgo
  export PATH=$tools/go/bin:$PATH
}

# Unpacked, because installing the package would start Prometheus.
need_promtool() {
  export PATH=$PATH:$tools/prometheus/usr/bin
  command -v promtool >/dev/null && return 0
  echo "unpacking Debian's promtool in target/tools" >&2
  as_root apt-get -qq -o DPkg::Lock::Timeout=300 update >&2
  mkdir -p "$tools/prometheus"
  (cd "$tools/prometheus" && apt-get -qq download prometheus && dpkg-deb --extract prometheus_*.deb . && rm ./*.deb)
}

need_databases() {
  need_packages openssl postgresql mariadb-server-core mariadb-client-core
}

need_fault_tools() {
  need_programs unshare:util-linux
  need_databases
  need_from_conda_forge minio minio-server
}

# download_from_debian SUITE PACKAGE... fetches packages into the current folder. The machine's own sources stay as they are.
download_from_debian() {
  as_root apt-get -qq -o DPkg::Lock::Timeout=300 update >&2
  local mirror
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | head -n1)
  mkdir -p apt/lists/partial apt/cache/archives/partial
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >apt/sources.list
  local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$PWD/apt/sources.list" -o Dir::Etc::sourceparts=/dev/null
    -o "Dir::State::lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  local packages=("${@:2}")
  "${apt[@]}" download "${packages[@]/%//$1}"
  rm -rf apt
}

# Debian 12's Sidekiq is two major versions behind. These packages of Debian 14 are plain Ruby, so they run anywhere.
need_sidekiq() {
  need_from_conda_forge ruby 'ruby=4'
  local folder=$tools/sidekiq
  [[ -d $folder/usr ]] && return 0
  echo "unpacking Debian's Sidekiq in target/tools" >&2
  mkdir -p "$folder"
  (
    cd "$folder" || exit
    download_from_debian forky ruby-{sidekiq,redis-client,connection-pool,rack}
    for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
  )
}

# Programs for WASI that others have built.
need_real_programs() {
  need_node_packages tests/programs
  need_python
  local wanted=$repository/tests/programs/requirements.txt
  cmp -s "$wanted" "$tools/programs/requirements.txt" && return 0
  echo "installing with pip: the packages of tests/programs" >&2
  rm -rf "$tools/programs"
  python3 -m venv "$tools/programs"
  "$tools/programs/bin/pip" install --quiet --disable-pip-version-check --no-deps --target "$tools/programs/packages" \
    --requirement "$wanted"
  cp "$wanted" "$tools/programs"
}

need_test_tools() {
  need_mediawiki
  need_programs script:bsdutils prlimit:util-linux curl:curl chromium:chromium
  need_node_packages tests/browser
  need_promtool
  need_from_conda_forge valkey 'valkey-server=9'
  need_fault_tools
  need_packages pgbouncer python3-aiosmtpd
  need_real_programs
  need_python_packages clients tests/clients/python/requirements.txt
  need_node_packages tests/clients/node
  need_python_packages traces tests/traces/requirements.txt
}

# Builds release 0.1.0 from this repository's history: its binary, and the guest of its tests.
need_first_release() {
  local folder=$tools/release-0.1.0
  [[ -x $folder/jobcell ]] && return 0
  echo "building release 0.1.0 in target/tools" >&2
  mkdir -p "$folder/source"
  git -C "$repository" archive 3bcdfbb | tar --extract --directory "$folder/source"
  # Only the compiler needs to be optimised.
  (cd "$folder/source" && cargo build --locked --quiet --bin jobcell --config 'profile.dev.package."*".opt-level=0' \
    --config=profile.dev.package.{cranelift-codegen,regalloc2}.opt-level=1)
  (cd "$folder/source/tests/guests" && cargo build --locked --quiet --release --target wasm32-wasip2 --package puppet)
  mv "$folder"/source/{tests/guests/target/wasm32-wasip2/release/puppet.wasm,target/debug/jobcell} "$folder"
  rm -rf "$folder/source"
}
