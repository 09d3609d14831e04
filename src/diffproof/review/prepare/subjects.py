"""What a unit touches, from which the `auto` tier chooses its specialists.

A specialist that runs needlessly costs one call, and one that is left out may cost a security hole.
So these rules look for any reason to run it.
"""

import re
from collections.abc import Sequence

from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.languages import detect_language
from diffproof.domain.change import Change, FileChange
from diffproof.domain.paths import (
    is_dependency_file,
    is_illustration,
    is_lock_file,
    is_prose,
    is_test,
)
from diffproof.domain.roles import Subject
from diffproof.domain.unit import Excerpt
from diffproof.git.tree import Tree

MAX_MANIFESTS = 50

_WEB_FRAMEWORK = re.compile(
    r"""
    # Python, Ruby and Rust
    \b(?:django|flask|fastapi|starlette|litestar|sanic|tornado|pyramid|rails|sinatra|hanami
        |actix-web|axum|rocket)\b
    # The keys of package.json and composer.json
    | "(?:express|fastify|koa|hono|next|nuxt|react-dom|vue|svelte|@(?:nestjs|angular|hapi)/[\w-]+
        |laravel/framework|symfony/framework-bundle|slim/slim)"\s*:
    # Go, the JVM and .NET
    | gin-gonic/ | labstack/echo | gofiber/ | go-chi/ | gorilla/mux
    | spring-boot | spring-web | servlet | quarkus | micronaut | ktor | Sdk\.Web | AspNetCore
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A word counts with any ending if it has a star, and otherwise alone or as a plural.
_SENSITIVE_WORDS = {
    "requests": """request* req res resp response http* url* uri route* endpoint handler controller
        servlet middleware api rpc grpc graphql webhook* socket* websocket header cookie* cors
        redirect* proxy host hostname origin domain fetch* curl net server client view post ip
        addr* port listen* flask django fastapi express rails axios web href resolver*""",
    "identity": """auth* unauth* oauth* login* logout* logged signin signup session* user* account*
        identity principal tenant* customer* member* org organi* email* jwt saml sso oidc ldap otp
        totp mfa uid anonymous guest lockout captcha expir*""",
    "permissions": """permi* perm privileg* role admin* superuser staff owner* acl rbac access*
        allow* deny denied forbid* grant* revoke* policy policies scope guard* restrict* trust*
        whitelist* blacklist* blocklist* csrf xsrf sandbox* chmod chown sudo setuid quota throttl*
        secur* insecure safe* unsafe fillable payment* refund* withdraw*""",
    "secrets": """secret* passw* pwd passphrase credential* token* apikey crypt* encrypt* decrypt*
        cipher* hash* hmac digest* md sha signature* sign signed signing nonce salt rand* cert*
        tls ssl ssh verif* redact* mask* sensitive aes rsa bcrypt""",
    "queries": """sql* mysql* psycopg* postgres* query* queries database db cursor
        orm jdbc pdo mongo* redis xpath repository repo dao prisma knex sequelize""",
    "commands": """exec* eval* system popen subprocess process* spawn* shell* sh bash cmd command*
        passthru dlopen importlib getattr setattr reflect* invoke proto prototype send
        constantize""",
    "paths": """path* file* dir dirname directory directories folder* fs os io ioutil open* fopen
        read* mkdir* unlink* rmtree symlink* shutil temp* tmp* upload* download* archive* zipfile
        tar unzip extract*""",
    "outside input": """input* stdin argv env environ* getenv param params form payload body json
        yaml xml toml csv pickl* unpickl* marshal* unmarshal* seriali* deseriali* loads pars*
        decod* unquote quote* escap* unescap* saniti* valid* invalid clean* normali* re regex*
        html* innerhtml dom document template* recv scanf sscanf gets untrusted log logger logging
        malloc realloc free alloc* memcpy memmove strcpy strncpy strcat sprintf buf buffer""",
}
_SENSITIVE = re.compile(
    "|".join(
        f"{word.replace('*', '[a-z]*')}s?" for word in " ".join(_SENSITIVE_WORDS.values()).split()
    )
)
_SENSITIVE_SYNTAX = re.compile(
    r"""["'`]/\w|\.\./|://|<script|\$_[A-Z]|Mapping\(|%x[({]|`[^`\n]*#\{"""
    r"|\bcan[_A-Z?]|\.[wW]here\(|\b(?:SELECT|INSERT|UPDATE|DELETE|WHERE)\b"
    r"|(?i:(?:api|private|signing)[_-]?key|is_?(?:public|private))"
    r"|\b(?:select [^\n]{1,80} from|insert into|delete from|where \w+ ?=)|\.objects\.|\braw\("
    r"|</\w+>|\bMarkup\(|\bnew Function\(|\bwindow\.|Storage\.|\bDEBUG\b|\binclude\W+\$"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_GUARD = re.compile(
    r"^\s*(?:@|#\[|\[[A-Z])|\b(?:raise|throw|panic|abort|assert\w*|require\w*|ensure\w*|check\w*"
    r"|die|exit|bail|unless|before_action|Err|err)\b|\breturn\s+(?i:false|nil|null|none|-1)\b"
)
_CONDITION = re.compile(r"\b(?:if|elif|elsif)\b|&&|\|\||\b(?:and|or)\b")
_ASSERTION = re.compile(r"(?i)assert|expect|should|\braises\b|\brequire\.|\bt\.(?:error|fatal)")
_SKIP = re.compile(r"(?i)\b(?:skip\w*|xfail|xit|xdescribe|disabled)\b|[@\[]ignore|\.only\(")


def is_a_web_application(tree: Tree) -> bool:
    """Any of its code may be handed a request's data, however plainly that code is named."""
    manifests = (
        path
        for path in filter(is_dependency_file, tree.entries)
        if not is_lock_file(path) and not is_illustration(path)
    )
    shallowest = sorted(manifests, key=lambda path: path.count("/"))[:MAX_MANIFESTS]
    return any(_WEB_FRAMEWORK.search(each.text) for each in map(tree.read, shallowest) if each)


def find_subjects(
    excerpts: Sequence[Excerpt],
    change: Change,
    *,
    is_web_application: bool = False,
    has_source: bool = False,
) -> frozenset[Subject]:
    """`has_source` says whether any unit of the change holds source code."""
    code = [each for each in excerpts if not is_only_prose(change.by_path[each.path])]
    tests = [each for each in code if is_test(each.path)]
    # Nearly every test handles paths or input, so beside its subject it says nothing of that.
    judged = [each for each in code if not is_test(each.path)]
    judged = judged or ([] if has_source else tests)
    subjects: set[Subject] = set()
    if any(is_web_application or _bears_on_security(e, change.by_path[e.path]) for e in judged):
        subjects.add("security")
    # A skip that comes with new assertions is usually on a new test.
    assertions = _count_added(tests, _ASSERTION)
    if assertions < 0 or (assertions == 0 and _count_added(tests, _SKIP) > 0):
        subjects.add("weakened-tests")
    return frozenset(subjects)


def is_only_prose(file: FileChange) -> bool:
    return is_prose(file.path) and is_prose(file.old_path)


def _bears_on_security(excerpt: Excerpt, file: FileChange) -> bool:
    # Configuration, scripts, templates and other languages leave too much room for doubt.
    if not detect_language(file.path) or is_dependency_file(file.path):
        return True
    removed = (row.text for row in excerpt.rows if row.mark == "-")
    if any(map(_GUARD.search, removed)) or _count_added([excerpt], _CONDITION) < 0:
        return True
    imports = (
        f"{each.module} {each.name}" for each in parse_facts(file.path, file.new.data).imports
    )
    rows = (f"{row.heading or ''} {row.text}" for row in excerpt.rows)
    text = "\n".join([file.path, file.old_path, *imports, *rows])
    words = {word.lower() for word in _WORD.findall(text)}
    return bool(_SENSITIVE_SYNTAX.search(text)) or any(map(_SENSITIVE.fullmatch, words))


def _count_added(excerpts: Sequence[Excerpt], pattern: re.Pattern[str]) -> int:
    """Count the matches in the added lines, less those in the removed lines."""
    signs = {"+": 1, "-": -1, " ": 0}
    rows = (row for excerpt in excerpts for row in excerpt.rows)
    return sum(signs[row.mark] * len(pattern.findall(row.text)) for row in rows)
