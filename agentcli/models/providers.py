"""The providers that agentcli knows by name. Any other that litellm knows works too."""

import os

from msgspec import Struct


class Provider(Struct, frozen=True):
    """A hosted provider that needs nothing but a key."""

    name: str
    label: str
    key_variable: str
    key_prefixes: tuple[str, ...]
    model: str
    small_model: str


# In the order in which they are taken when several keys are set.
PROVIDERS = (
    Provider(
        "anthropic", "Anthropic", "ANTHROPIC_API_KEY", ("sk-ant-",),
        "anthropic/claude-sonnet-5-5", "anthropic/claude-haiku-5-5",
    ),
    Provider(
        "openai", "OpenAI", "OPENAI_API_KEY", ("sk-proj-", "sk-svcacct-"),
        "openai/gpt-6.2-sol", "openai/gpt-6-luna",
    ),
    Provider(
        "gemini", "Google Gemini", "GEMINI_API_KEY", ("AIza", "AQ."),
        "gemini/gemini-pro-latest", "gemini/gemini-flash-lite-latest",
    ),
    Provider(
        "openrouter", "OpenRouter", "OPENROUTER_API_KEY", ("sk-or-",),
        "openrouter/openai/gpt-6.2-sol", "openrouter/deepseek/deepseek-v4-flash",
    ),
    Provider(
        "deepseek", "DeepSeek", "DEEPSEEK_API_KEY", (),
        "deepseek/deepseek-v4-pro", "deepseek/deepseek-flash",
    ),
    Provider(
        "mistral", "Mistral", "MISTRAL_API_KEY", (),
        "mistral/mistral-medium-latest", "mistral/mistral-small-latest",
    ),
    Provider("xai", "xAI", "XAI_API_KEY", ("xai-",), "xai/grok-4.7", "xai/grok-4.3"),
    Provider(
        "groq", "Groq", "GROQ_API_KEY", ("gsk_",),
        "groq/openai/gpt-oss-120b", "groq/openai/gpt-oss-20b",
    ),
)  # fmt: skip
BY_NAME = {provider.name: provider for provider in PROVIDERS}

# Servers that speak OpenAI's chat format: the variables that may hold their address, and where
# they are otherwise.
_COMPATIBLE: dict[str, tuple[tuple[str, ...], str | None]] = {
    "openai": (("OPENAI_BASE_URL", "OPENAI_API_BASE"), None),
    "openrouter": (("OPENROUTER_API_BASE",), "https://openrouter.ai/api/v1"),
    "ollama": (("OLLAMA_API_BASE", "OLLAMA_HOST"), "http://127.0.0.1:11434"),
    "ollama_chat": (("OLLAMA_API_BASE", "OLLAMA_HOST"), "http://127.0.0.1:11434"),
    "lm_studio": (("LM_STUDIO_API_BASE",), "http://127.0.0.1:1234/v1"),
    "hosted_vllm": (("HOSTED_VLLM_API_BASE",), "http://127.0.0.1:8000/v1"),
    "llamafile": (("LLAMAFILE_API_BASE",), "http://127.0.0.1:8080/v1"),
}


def compatible_url(provider: str, configured: str | None = None) -> str | None:
    """The base URL at which a provider speaks OpenAI's chat format, if it does."""
    if provider not in _COMPATIBLE:
        return None
    variables, default = _COMPATIBLE[provider]
    url = configured or next(filter(None, map(os.environ.get, variables)), default)
    if url is None:
        return None
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    if not provider.startswith("ollama"):
        return url
    if "://" not in url:  # Ollama's own variable is a host, with or without a port
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    return url.removesuffix("/v1") + "/v1"


def provider_of_key(key: str) -> Provider | None:
    """Whose key this is, where its form leaves no doubt: a wrong guess would give it away."""
    key = key.strip()
    # Many providers copy OpenAI's bare `sk-`; only OpenAI's keys have this mark inside.
    if key.startswith("sk-") and "T3BlbkFJ" in key:
        return BY_NAME["openai"]
    return next((provider for provider in PROVIDERS if key.startswith(provider.key_prefixes)), None)
