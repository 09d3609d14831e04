"""Classifying a file by its path alone."""

import re
from fnmatch import translate
from functools import lru_cache

from diffproof.domain.text import compile_lazily


def _compile_globs(*patterns: str) -> re.Pattern[str]:
    globs = " ".join(patterns).split()
    return compile_lazily("|".join(translate(glob) for glob in globs), re.IGNORECASE)


_CREDENTIALS = _compile_globs(
    ".env .env.* .env-* .env_* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd",
    ".git-credentials .dockercfg credentials credentials.json client_secret*.json kubeconfig",
    "service-account*.json secrets.json secrets.yml secrets.yaml secrets.toml",
    "*.tfstate *.tfstate.*",
    "id_rsa id_dsa id_ecdsa id_ed25519 *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore",
)
_CREDENTIAL_FOLDERS = _compile_globs(".env .envs .secrets .ssh .gnupg .aws .kube")
_CREDENTIAL_TEMPLATES = _compile_globs(
    "*.example *.sample *.template *.dist example.env sample.env"
)
_SECRETS_YAML = _compile_globs("secrets.yml secrets.yaml")
_LOCK_FILES = _compile_globs(
    "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock",
    "Pipfile.lock poetry.lock pdm.lock uv.lock pixi.lock pylock*.toml *requirements*.lock",
    "conda-lock.yml Cargo.lock go.sum go.work.sum Gopkg.lock glide.lock composer.lock symfony.lock",
    "Gemfile*.lock *.gemfile.lock gems.locked Podfile.lock Package.resolved pubspec.lock mix.lock",
    "rebar.lock *.lockfile packages.lock.json paket.lock conan.lock renv.lock stack.yaml.lock",
    "flake.lock devbox.lock Chart.lock buf.lock MODULE.bazel.lock .terraform.lock.hcl shard.lock",
)
_MANIFESTS = _compile_globs(
    "pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt *requirements*.in *.gemspec",
    "*constraints*.txt package.json pnpm-workspace.yaml go.mod go.work Cargo.toml Gemfile",
    "environment.yml composer.json pom.xml build.gradle build.gradle.kts *.csproj",
    "settings.gradle settings.gradle.kts libs.versions.toml gems.rb",
)
_SCRIPTS = _compile_globs(
    "*.sh *.bash *.zsh *.ksh *.fish *.ps1 *.psm1 *.bat *.cmd *.pl *.pm *.lua *.r *.groovy",
    "*.swift *.scala *.dart *.ex *.exs *.vue *.svelte *.sql *.tf *.hcl",
)
_OTHER_TEXT = _compile_globs(
    "*.json *.jsonc *.json5 *.yaml *.yml *.toml *.ini *.cfg *.conf *.config *.properties *.xml",
    "*.html *.htm *.css *.scss *.less *.proto *.graphql *.gradle *.cmake *.mk *.tfvars *.bicep",
    "*.psd1 *.vb *.vbs *.fs *.mm *.hs *.clj *.erl *.jl *.zig *.nix *.tcl *.awk *.asm *.rc *.reg",
    "*.sln *.??proj *.props *.targets *.xaml *.cshtml *.razor *.aspx *.jsp *.erb *.j2 *.tpl",
    "*.service *.ipynb *.svg *.csv *.tsv *.jsonl *.ndjson .env .env.* *.env .*rc .*ignore",
    ".gitattributes Dockerfile Dockerfile.* *.dockerfile Containerfile Makefile Jenkinsfile",
    "Rakefile Procfile CODEOWNERS",
)
_BINARY_FORMATS = _compile_globs(
    "*.png *.jpg *.jpeg *.gif *.webp *.avif *.bmp *.ico *.icns *.cur *.tif *.tiff *.psd *.ai *.eps",
    "*.pdf *.doc *.docx *.xls *.xlsx *.ppt *.pptx *.woff *.woff2 *.ttf *.otf *.eot *.mp3 *.mp4",
    "*.wav *.ogg *.mov *.webm *.zip *.tar *.gz *.tgz *.bz2 *.xz *.zst *.7z *.jar *.whl *.iso *.a",
    "*.so *.dll *.exe *.dylib *.o *.class *.pyc *.wasm *.mo *.db *.sqlite *.sqlite3 *.dbf *.npy",
    "*.parquet *.pkl *.lockb .DS_Store",
)
_NOTEBOOKS = _compile_globs("*.ipynb")
_GENERATED = _compile_globs(
    "*.pb.go *.pb.cc *.pb.h *_pb2.py *_pb2.pyi *_pb2_grpc.py *.js.map *.css.map"
)
_SAYS_GENERATED = re.compile(r".*\.(?:gen|generated)\.(?:[jt]sx?|go|cs|swift|dart)|__generated__")
_MINIFIED = _compile_globs("*.min.js *.min.mjs *.min.css")
_MINIFIABLE = _compile_globs("*.js *.mjs *.cjs *.css")
_DATA = _compile_globs("*.csv *.tsv *.jsonl *.ndjson *.geojson *.log *.har")
_DATA_WHEN_LARGE = _compile_globs("*.json *.xml *.svg *.txt *.dat *.snap *.lock")
# Odoo and Casbin keep their access rules in CSV.
_NOT_DATA = _compile_globs("ir.model.access.csv *policy*.csv CMakeLists.txt")
_PROSE = _compile_globs(
    "*.md *.markdown *.rst *.adoc *.txt README LICENSE LICENCE NOTICE AUTHORS CHANGELOG CHANGES"
)
_NOT_PROSE = _compile_globs(
    "*requirements*.txt *constraints*.txt CMakeLists.txt robots.txt runtime.txt llms*.txt",
    "AGENTS*.md CLAUDE*.md GEMINI.md REVIEW.md STEWARD.md BUGBOT.md SKILL.md",
    "*prompt* *instructions.md *.agent.md",
)
_NOT_PROSE_FOLDERS = _compile_globs(
    "*prompt* skills agents requirements templates",
    ".claude .cursor .clinerules .codesteward .steward .diffproof",
)
_CI = re.compile(
    r"^\.(?:github|gitea|forgejo)/(?:workflows|actions)/|^\.(?:ci|circleci|buildkite)/"
    r"|(?:^|/)(?:\.gitlab-ci\.yml|\.travis\.yml|Jenkinsfile|(?:azure|bitbucket)-pipelines\.yml)$"
)
_TESTS = _compile_globs(
    "test_* *_test.* *_tests.* *.test.* *.spec.* *_spec.* conftest.py tests.*",
    "*_unittest.* *.phpt test.c test.cc test.cpp",
)
_TEST_CLASSES = re.compile(r".*[a-z]Tests?\.\w+")
_TEST_FOLDERS = _compile_globs(
    "test tests __tests__ spec specs testdata fixtures __mocks__ e2e unittest unittests"
)
# Gradle's source sets, such as `src/integrationTest/java`, and the tests that `prove` runs.
_TEST_PLACES = re.compile(
    r"(?:^|/)(?:src/(?:\w+Test|test[A-Z]\w*|it)/(?:java|kotlin|groovy|scala|resources)/|t/[^/]+\.t$)"
)
_FIXTURE_FOLDERS = _compile_globs("*fixture* testdata test_data test-data templates snapshots *{{*")
_SAMPLE_FOLDERS = _compile_globs("doc docs example examples samples")


def is_credential(path: str) -> bool:
    by_place = _is_under(_CREDENTIAL_FOLDERS, path) or f"/{path}".endswith("/.docker/config.json")
    # A workflow, a Helm template or an Ansible task of this name is code that handles secrets.
    is_code = is_ci(path) or not {"templates", "tasks"}.isdisjoint(path.split("/")[-2:-1])
    by_name = _has_name(_CREDENTIALS, path) and not (is_code and _has_name(_SECRETS_YAML, path))
    return (by_place or by_name) and not _has_name(_CREDENTIAL_TEMPLATES, path)


def is_lock_file(path: str) -> bool:
    return _has_name(_LOCK_FILES, path)


def is_dependency_file(path: str) -> bool:
    """Whether a package manager reads this file to learn what to install."""
    in_a_set = path.endswith(".txt") and "requirements" in path.split("/")[:-1]
    return in_a_set or _has_name(_MANIFESTS, path) or is_lock_file(path) or path.endswith(".lock")


def is_ci(path: str) -> bool:
    return bool(_CI.search(path))


def is_script(path: str) -> bool:
    """Whether this is code in a language for which we have no grammar."""
    return _has_name(_SCRIPTS, path)


def is_text_format(path: str) -> bool:
    """Whether this is a script, configuration or document. Parsed languages are not listed here."""
    named = any(_has_name(names, path) for names in (_SCRIPTS, _OTHER_TEXT, _PROSE))
    return (named or is_ci(path) or is_dependency_file(path)) and not is_binary_format(path)


def is_binary_format(path: str) -> bool:
    return _has_name(_BINARY_FORMATS, path)


def is_notebook(path: str) -> bool:
    return _has_name(_NOTEBOOKS, path)


def is_unread_by_name(path: str) -> bool:
    """Whether a new file can be left out of a review because of its name alone."""
    return is_lock_file(path) or is_data(path, large=False) or is_minified(path)


def is_generated(path: str) -> bool:
    return _has_name(_GENERATED, path)


def says_generated(path: str) -> bool:
    """Whether the name claims that the file is generated.

    Anybody could give a file such a name, so this is weaker than `is_generated`.
    """
    return _has_name(_SAYS_GENERATED, path) or _is_under(_SAYS_GENERATED, path)


def is_minified(path: str) -> bool:
    return _has_name(_MINIFIED, path)


def may_be_minified(path: str) -> bool:
    return _has_name(_MINIFIABLE, path)


def is_data(path: str, *, large: bool) -> bool:
    named = _has_name(_DATA, path) or (large and _has_name(_DATA_WHEN_LARGE, path))
    return named and not _has_name(_NOT_DATA, path) and not _has_name(_MANIFESTS, path)


def is_prose(path: str) -> bool:
    """Whether this is text for people. An agent's instructions change behaviour, and are not."""
    instructs = _has_name(_NOT_PROSE, path) or _is_under(_NOT_PROSE_FOLDERS, path)
    return _has_name(_PROSE, path) and not instructs


def is_test(path: str) -> bool:
    by_name = _has_name(_TESTS, path) or _has_name(_TEST_CLASSES, path)
    return by_name or _is_under(_TEST_FOLDERS, path) or bool(_TEST_PLACES.search(path))


def is_test_doc_or_setting(path: str) -> bool:
    """Whether this is a test, a document, or a setting of the project's tools."""
    is_a_dotfile = path.rpartition("/")[2].startswith(".")
    return (
        is_test(path) or is_prose(path) or is_dependency_file(path) or is_ci(path) or is_a_dotfile
    )


def is_fixture(path: str) -> bool:
    """Whether this is input for a test or a template engine, which need not be valid code."""
    return _is_under(_FIXTURE_FOLDERS, path) or "{{" in path


def is_illustration(path: str) -> bool:
    """Whether this is a test, document or sample, where broken code and fake keys are common."""
    is_sample = _is_under(_SAMPLE_FOLDERS, path) or _has_name(_CREDENTIAL_TEMPLATES, path)
    return is_test(path) or is_prose(path) or is_sample


def _has_name(names: re.Pattern[str], path: str) -> bool:
    return bool(names.fullmatch(path.rpartition("/")[2]))


def _is_under(names: re.Pattern[str], path: str) -> bool:
    return _has_part(names, path.rpartition("/")[0])


@lru_cache(256)  # A tree's paths come in order, so each folder is asked about many times in a row.
def _has_part(names: re.Pattern[str], folder: str) -> bool:
    return any(map(names.fullmatch, folder.split("/")))
