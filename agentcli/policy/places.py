"""Files that need a rule or a yes in every mode. Names count in any case, as they do on macOS."""

import re

_SECRET = re.compile(
    r"""(?:^|/)(?:
        (?: \.env(?:[.*_-][^/]*)? | [^/]+\.env | \.envrc | \.dev\.vars
          | [^/]*\.(?:pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate|tfstate\.backup)
          | id_(?:rsa|dsa|ecdsa|ed25519)(?:_[^/.]*)?
          | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials
          | \.?credentials\.(?:json|toml) | secrets?\.(?:json|toml|ya?ml) | \.docker/config\.json
          | proc/.*/environ
        )$
      | \.(?:ssh|aws|gnupg|kube|azure)(?:/|$)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_TEMPLATE = re.compile(r"[._-](?:example|sample|template|dist)(?:\.env)?$", re.IGNORECASE)

# What is written here is later run or obeyed, by git or by an agent.
_CONTROLS = re.compile(
    r"""(?:^|/)(?:
        \.(?:git|agentcli|agents|claude|codex|cursor|gemini|opencode)(?:/|$)
      | (?: \.mcp\.json | \.gitconfig | opencode\.jsonc?
        | (?:AGENTS|CLAUDE|GEMINI)(?:\.local|\.override)?\.md )$
    )""",
    re.VERBOSE | re.IGNORECASE,
)
CONTROL_NAMES = (
    *(".agentcli", ".claude", ".codex", ".cursor", ".gemini", ".opencode", ".mcp.json"),
    *("AGENTS.md", "AGENTS.local.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md"),
    *(".agents", "GEMINI.md", "opencode.json", "opencode.jsonc"),
)

# Rules do not look inside these. Their certificates and fixtures are public, and hiding them
# would break what uses them.
INSTALLED = frozenset({"node_modules", "site-packages", "dist-packages", "__pycache__"})

# Where programs keep credentials, sessions and what was typed, in the home folder.
HOME_SECRETS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains", ".pki"),
    *(".aws", ".azure", ".kube", ".docker", ".config/gcloud", ".oci", ".config/doctl"),
    *(".terraform.d/credentials.tfrc.json", ".vault-token", ".config/rclone", ".config/sops"),
    *(".env", ".netrc", ".pgpass", ".my.cnf", ".git-credentials", ".config/git/credentials"),
    *(".config/gh", ".config/glab-cli", ".config/op", ".config/github-copilot"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens"),
    *(".claude", ".claude.json", ".codex", ".gemini", ".local/share/opencode"),
    *(".bash_history", ".zsh_history", ".python_history", ".local/share/fish"),
    *(".mozilla", ".config/google-chrome", ".config/chromium", "Library/Cookies"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
)


def is_secret(path: str) -> bool:
    return bool(_SECRET.search(path)) and not _TEMPLATE.search(path)


def is_control(path: str) -> bool:
    return bool(_CONTROLS.search(path))
