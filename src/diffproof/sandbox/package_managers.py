"""Where each package manager keeps what it installs, and how it is kept off the network.

Only folders of packages are named here. The settings beside them, such as Maven's `settings.xml`,
Gradle's `gradle.properties` and Bundler's `.bundle/config`, hold passwords and are never mounted.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Store:
    """A folder of downloaded packages outside the checkout."""

    place: str
    """Its usual path from the home folder, which is also its path from the sandbox's home."""
    elsewhere: tuple[str, ...] = ()
    """Where else the host may have it. Each starts with `~` or a variable, and is tried first."""
    parts: tuple[str, ...] = ()
    """Globs for what to mount, if not the whole folder."""
    variable: str = ""
    """The variable that tells the package manager where the folder is in the sandbox."""
    is_linked: bool = False
    """Whether the checkout's dependencies refer to it by its path on the host."""


@dataclass(frozen=True)
class PackageManager:
    markers: tuple[str, ...]
    """A tree gets the stores only if it has a file whose name ends in one of these."""
    installs: tuple[str, ...] = ()
    """The folders that it installs beside a manifest. Only Yarn also has files there."""
    stores: tuple[Store, ...] = ()
    offline: Mapping[str, str] = field(default_factory=dict)
    """The variables for runs that have no network."""


PYTHON_ENVIRONMENTS = (".venv", "venv", "env", ".env")
YARN_FILES = (".pnp.cjs", ".pnp.loader.mjs", ".pnp.data.json", ".yarn/install-state.gz")
NODE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
"""Tools write to these folders inside node_modules."""
_GRADLE_MARKERS = (".gradle", ".gradle.kts")

PACKAGE_MANAGERS = {
    "pip, uv and Poetry": PackageManager(
        markers=("pyproject.toml",),
        installs=PYTHON_ENVIRONMENTS,
        offline={"UV_OFFLINE": "1", "UV_NO_SYNC": "1"},
    ),
    "npm": PackageManager(
        markers=("package.json",),
        installs=("node_modules",),
        offline={"npm_config_offline": "true", "npm_config_update_notifier": "false"},
    ),
    "Corepack": PackageManager(
        markers=("package.json",),
        stores=(
            Store(".cache/node/corepack", ("$COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack")),
        ),
        offline={"COREPACK_ENABLE_NETWORK": "0"},
    ),
    "pnpm": PackageManager(
        markers=("pnpm-lock.yaml", "pnpm-workspace.yaml"),
        stores=(
            Store(
                ".local/share/pnpm",
                ("$PNPM_HOME", "$XDG_DATA_HOME/pnpm"),
                parts=(".tools", "store/*/links"),
                is_linked=True,
            ),
        ),
        # The copy's files have other times than the checkout's, so pnpm would install again.
        offline={"pnpm_config_verify_deps_before_run": "false"},
    ),
    "Yarn": PackageManager(
        markers=("yarn.lock",),
        installs=(".yarn/cache", ".yarn/unplugged", *YARN_FILES),
        stores=(
            Store(
                ".yarn/berry",
                ("$YARN_GLOBAL_FOLDER", "$XDG_DATA_HOME/yarn/berry"),
                parts=("cache",),
                is_linked=True,
            ),
        ),
    ),
    "Go": PackageManager(
        markers=("go.mod",),
        installs=("vendor",),
        stores=(Store("go/pkg/mod", ("$GOMODCACHE", "$GOPATH/pkg/mod")),),
        offline={"GOPROXY": "off", "GOTOOLCHAIN": "local"},
    ),
    "Cargo": PackageManager(
        markers=("Cargo.toml",),
        stores=(Store(".cargo", ("$CARGO_HOME",), parts=("registry", "git/db", "git/checkouts")),),
        offline={"CARGO_NET_OFFLINE": "true"},
    ),
    "Maven": PackageManager(
        markers=("pom.xml", *_GRADLE_MARKERS),
        stores=(Store(".m2", parts=("repository", "wrapper/dists")),),
    ),
    # Gradle locks files in its caches and beside each distribution, so only the parts that it
    # reads are mounted, and the dependencies go where it expects a read-only cache.
    "Gradle": PackageManager(
        markers=_GRADLE_MARKERS,
        stores=(
            Store(
                ".gradle/caches/read-only",
                ("$GRADLE_USER_HOME/caches", "~/.gradle/caches"),
                parts=("modules-2",),
                variable="GRADLE_RO_DEP_CACHE",
            ),
            Store(
                ".gradle",
                ("$GRADLE_USER_HOME",),
                parts=("wrapper/dists/*/*/gradle-*/", "wrapper/dists/*/*/*.ok", "jdks/*/"),
            ),
        ),
    ),
    "RubyGems and Bundler": PackageManager(
        markers=("Gemfile", ".gemspec", ".rspec"),
        installs=("vendor", "vendor/bundle"),
        stores=(
            Store(".gem/ruby"),
            Store(".local/share/gem/ruby", ("$XDG_DATA_HOME/gem/ruby",)),
        ),
    ),
    "Composer": PackageManager(markers=("composer.json",), installs=("vendor",)),
}

INSTALLED_NAMES = tuple(
    dict.fromkeys(name for manager in PACKAGE_MANAGERS.values() for name in manager.installs)
)
OFFLINE_VARIABLES = {
    name: value for manager in PACKAGE_MANAGERS.values() for name, value in manager.offline.items()
}
