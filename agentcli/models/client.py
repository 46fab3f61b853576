"""The one way to call a model."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress

from msgspec.structs import replace

from agentcli.config.schema import Config, ModelConfig
from agentcli.errors import ContextOverflowError, ModelError, NoModelError, UsageError
from agentcli.events import Announced
from agentcli.models import quirks, served
from agentcli.models.attempt import attempt
from agentcli.models.direct import Direct
from agentcli.models.failures import Cause, cause_of, explain
from agentcli.models.keys import Keyring
from agentcli.models.model import Caller, Model, Reply, Request, Served
from agentcli.models.ollama import Ollama
from agentcli.models.providers import BY_NAME
from agentcli.models.resolve import resolve
from agentcli.models.retries import Candidate, Endpoint, Patience, Retries
from agentcli.models.route import Route, RouteError

log = logging.getLogger(__name__)


class Models:
    def __init__(
        self,
        config: Config,
        announce: Callable[[Announced], None],
        patience: Patience | None = None,
    ) -> None:
        self._config = config
        self._announce = announce
        self._patience = patience or Patience()
        self._main = config.model or ("main" if "main" in config.models else None)
        self._resolved: dict[str, Model] = {}
        self._efforts: dict[str, str | None] = {}
        self._served: dict[str, Served] = {}
        self._measured: set[str] = set()
        self._measuring: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._quirks = defaultdict[str, quirks.Quirk](lambda: quirks.Quirk(0))  # learnt
        self._taken: dict[Model, Model] = {}  # each at the effort that its provider takes
        self._slots: dict[object, asyncio.Semaphore] = {}
        self._routes: dict[str, Route] = {}
        self._endpoints: defaultdict[str, Endpoint] = defaultdict(Endpoint)
        self._keys = Keyring(config)
        self.redact = self._keys.redact

    @property
    def main(self) -> str:
        if self._main is None:
            raise NoModelError(
                "No model is configured: set a provider's key, or use --model local."
            )
        return self._main

    @property
    def small(self) -> str:
        """The configured one, else the cheap model of the same provider, else the main one."""
        chosen = self._config.small_model or ("small" if "small" in self._config.models else None)
        if chosen:
            return self.main if chosen == "main" else chosen
        main = self._named(self.main)
        given = self._config.models.get(main.name)
        # The cheap model would not get the main one's own endpoint, key or headers.
        private = given and (given.base_url or given.api_key_env or given.headers)
        if private or not main.key_required or main.provider not in BY_NAME:
            return main.name
        cheap = self._named(BY_NAME[main.provider].small_model)
        dearer = main.price and cheap.price and cheap.price.output >= main.price.output
        return main.name if dearer else cheap.name

    def use(self, name: str) -> None:
        self._main = self.resolve(name).name

    def set_effort(self, name: str, level: str | None) -> None:
        self._efforts[name] = level
        self._resolved.pop(name, None)

    def names(self) -> list[str]:
        return list(self._config.models)

    def resolve(self, name: str) -> Model:
        return self._named(self.main if name == "main" else self.small if name == "small" else name)

    def warm(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(UsageError, RouteError):  # reported when the model is first used
                model = self.resolve(name)
                self._keys.key(model)
                self._route(model).warm()

    async def measure(
        self, names: Sequence[str], waiting: Callable[[str], AbstractAsyncContextManager[None]]
    ) -> None:
        """Learn what the servers of a model and its fallbacks decide. Only the first is loaded."""
        for name in names:
            if not (model := self.resolve(name)).on_ollama:
                await self._ask_server(model)
        if (model := self.resolve(names[0])).on_ollama and model.name not in self._measured:
            async with waiting(f"loading {model.name}"):
                await self._ask_server(model)

    def told_window(self, name: str) -> bool:
        """Whether its window is what its server said, and no guess."""
        return bool(self._served.get(name, Served()).window)

    async def complete(self, request: Request, caller: Caller) -> Reply:
        candidates = [Candidate(m, self._endpoints[m.endpoint]) for m in request.models]
        retries = Retries(candidates, self._patience)
        stale = quirks.Quirk(0)
        while candidate := retries.next():
            model = candidate.model
            if (wait := candidate.ready_at - time.monotonic()) > 0:
                why = "rate limit" if candidate.endpoint.cool_at > candidate.retry_at else "retry"
                async with caller.waiting(f"{why}: {model.name} in {wait:.0f}s"):
                    await asyncio.sleep(wait)
            sent = quirks.known(model) | self._quirks[model.name] | stale
            taken = self._taken.get(model, model)
            try:
                if reply := await self._try(candidate, taken, sent, request, caller):
                    candidate.endpoint.answered = True
                    self._tell_of_fallback(candidates[0], model)
                    return reply
            except RouteError as error:
                error.detail = self.redact(error.detail)
                log.info("%s failed with %s: %.2000s", model.name, error.status, error.detail)
                if error.status != 429:  # its server may have been started anew
                    self._measured.discard(model.name)
                if learnt := quirks.shown_by(error) & ~sent:
                    stale |= learnt & quirks.Quirk.STALE_SIGNATURES
                    self._quirks[model.name] |= learnt & ~stale
                elif other := quirks.with_other_effort(taken, error):
                    self._use_effort(model, other)
                elif cause_of(error) is Cause.TOO_LONG:
                    raise ContextOverflowError(explain(model, error), model.name) from None
                else:
                    retries.failed(candidate, error)
        raise ModelError(" ".join(dict.fromkeys(map(_why_not, candidates))))

    def secret_names(self) -> frozenset[str]:
        return frozenset(self._keys.variables)

    async def close(self) -> None:
        routes, self._routes = self._routes, {}
        await asyncio.gather(*(route.close() for route in routes.values()))

    async def _ask_server(self, model: Model) -> None:
        name = model.name
        if name in self._measured or model.route != "direct":
            return
        async with self._measuring[name]:
            if name in self._measured or not isinstance(route := self._route(model), Direct):
                return
            try:
                said = await served.ask(route, model, self._keys.key(model))
            except RouteError:  # a key that is amiss is reported by the call
                return
            if not said.ask_again:
                self._measured.add(name)
            if said not in (Served(ask_again=said.ask_again), self._served.get(name)):
                self._served[name] = said
                self._resolved.pop(name, None)
                if said.window and (text := served.about_window(self._named(name))):
                    self._announce(Announced(text))

    def _named(self, name: str) -> Model:
        if name not in self._resolved:
            config = self._config
            if name in self._efforts:
                given = config.models.get(name) or ModelConfig(name)
                given = replace(given, reasoning_effort=self._efforts[name])
                config = replace(config, models={name: given})
            self._resolved[name] = model = resolve(name, config, self._served.get(name))
            if model.key_variable:
                self._keys.add(model.key_variable)
        return self._resolved[name]

    async def _try(
        self,
        candidate: Candidate,
        model: Model,
        sent: quirks.Quirk,
        request: Request,
        caller: Caller,
    ) -> Reply | None:
        """None if the endpoint began to cool down while this call was waiting."""
        key, route = self._keys.key(model), self._route(model)
        async with self._slot(model, caller):
            await route.ready(caller)
            if candidate.ready_at > time.monotonic():
                return None
            silence = self._patience.silence
            return await attempt(
                request, caller, model=model, route=route, key=key, quirks=sent, silence=silence
            )

    @asynccontextmanager
    async def _slot(self, model: Model, caller: Caller) -> AsyncIterator[None]:
        if model.max_concurrent is None:
            yield
            return
        served_as = (model.base_url, model.id, model.max_concurrent)  # two names may be one model
        slots = self._slots.setdefault(served_as, asyncio.Semaphore(model.max_concurrent))
        held = False
        try:
            if slots.locked():
                async with caller.waiting(f"{model.name} is busy"):
                    held = await slots.acquire()
            else:
                held = await slots.acquire()
            yield
        finally:
            if held:
                slots.release()

    def _route(self, model: Model) -> Route:
        name = model.id if model.route == "local" or model.on_ollama else model.route
        if name not in self._routes:
            if model.route == "direct":
                self._routes[name] = Ollama() if model.on_ollama else Direct()
            else:
                from agentcli.models.worker import Worker

                self._routes[name] = Worker(model, self._announce, self.redact)
        return self._routes[name]

    def _use_effort(self, asked: Model, taken: Model) -> None:
        self._taken[asked] = taken
        text = (
            f"{asked.name} does not take the effort {asked.reasoning_effort}, "
            f"so it uses {taken.reasoning_effort or 'its own default'}."
        )
        self._announce(Announced(text, topic=f"effort {asked.name}"))

    def _tell_of_fallback(self, primary: Candidate, used: Model) -> None:
        if used is not primary.model:
            text = f"{_why_not(primary)} {used.name} answered instead."
            self._announce(Announced(text, problem=True, topic=f"fallback {primary.model.name}"))


def _why_not(candidate: Candidate) -> str:
    error = candidate.error or candidate.endpoint.busy
    return explain(candidate.model, error) if error else ""
