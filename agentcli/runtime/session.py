"""A tree of runs and its rows. Front ends call these methods and read the events."""

from collections.abc import Callable, Sequence
from typing import Self

from agentcli.config.options import Options
from agentcli.config.schema import Scheduler
from agentcli.errors import UsageError
from agentcli.events import ROOT, Answer, Event, ModeChanged, RunKind, Status
from agentcli.messages import Image, Message, Role
from agentcli.policy.action import Decision
from agentcli.runtime import lifecycle, opening, prompt, roster
from agentcli.runtime.changes.work import Work
from agentcli.runtime.context import attachments
from agentcli.runtime.delegation.launch import launch
from agentcli.runtime.delegation.order import Order
from agentcli.runtime.delegation.planning import plan, plan_race
from agentcli.runtime.delegation.verdicts import judge
from agentcli.runtime.inbox import Letter
from agentcli.runtime.overview import Overview
from agentcli.runtime.record import CUT_SHORT, Ending, Plan
from agentcli.runtime.run import Run
from agentcli.runtime.schedule import left_for_later
from agentcli.runtime.stored import resume
from agentcli.runtime.tree import Tree
from agentcli.text import one_line
from agentcli.tools.tool import Result, Tool

TITLE_WIDTH = 100
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


class Session(Overview):
    """It checks what a front end asks for, and hands the work to the module whose job it is."""

    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        self._closed = False
        self.id = tree.journal.id
        self.folder = tree.folder
        self.config = tree.config
        self.catalog = tree.catalog
        self.work = Work(tree)
        self.servers = tree.servers
        self.resumed = bool(tree.journal.title)

    @classmethod
    async def open(cls, options: Options, *, interactive: bool = True) -> Self:
        """Without `interactive` there is nobody to ask, so what would ask is refused."""
        return cls(await opening.open_tree(options, interactive=interactive))

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """The listener runs on the event loop, so it must be quick. Call the result to stop it."""
        return self._tree.subscribe(listener)

    def add_tool(self, tool: Tool) -> None:
        """Profiles that list no tools have it, and those that list its name."""
        roster.add_tools(self._tree, [tool])

    def start(self) -> None:
        """Warm the models up, and take up the runs that were asleep. Call it after subscribing."""
        tree = self._tree
        if tree.open or self._closed:
            return
        tree.open = True
        tree.models.warm(tree.root.plan.models)
        tree.servers.start()
        for run in tree.runs.values():
            run.inbox.show_unread()
            if run.status.live:
                lifecycle.start(run)

    def send(
        self, text: str, run_id: str = ROOT, images: Sequence[Image] = (), *, quoted: str = ""
    ) -> None:
        """Start a turn, steer a busy run, or continue a finished one.

        `quoted` follows the text, and nothing in it is a command, an argument or a mention.
        """
        run = self._addressed(run_id)
        called = self.catalog.command_in(text)
        if called and called[0].agent not in ("", run.plan.agent):
            self.spawn(text, agent=called[0].agent, context=quoted)
            return
        typed = self._tree.clean(text) if quoted else None
        text = self._hear("\n\n".join(filter(None, (text, quoted))))
        if self._tree.interactive and self.mode not in prompt.NO_EDITS:
            self._tree.recorder.prepare(run)
        if not run.task:
            run.record.held = ()  # what they say now comes before what it was about to do
        run.pace.renew()
        letter = Letter(role=Role.USER, text=text, typed=typed, images=(*images,), by_person=True)
        lifecycle.send(run, letter)

    def take_back(self, run_id: str = ROOT) -> list[Message]:
        """Withdraw what the person wrote to a run and it has not read, oldest first."""
        letters = self._tree.find(run_id).inbox.take_back()
        return [Message(Role.USER, letter.text, letter.images) for letter in letters]

    def spawn(
        self,
        goal: str,
        *,
        agent: str = "general",
        context: str = "",
        model: str | None = None,
        max_turns: int | None = None,
        max_cost: float | None = None,
        scheduler: str | None = None,
        worktree: bool = False,
        verify: str = "",
        kind: RunKind = RunKind.SUBAGENT,
    ) -> str:
        """Start a subagent or a subtask on the person's own word, and return its id."""
        if scheduler not in (None, *Scheduler):
            raise UsageError(f"No scheduler {scheduler!r}. Choose: {', '.join(Scheduler)}.")
        order = Order(
            goal=self._tree.clean(goal),
            context=self._tree.clean(context),
            agent=agent,
            model=model,
            max_turns=max_turns,
            max_cost=max_cost,
            scheduler=Scheduler(scheduler or Scheduler.DEFAULT),
            isolated=worktree,
            verify=verify,
            kind=kind,
            by_person=True,
        )
        return self._launch(plan(self._tree.root, order))

    def race(
        self,
        attempts: int,
        goal: str,
        *,
        verify: str = "",
        agent: str = "general",
        models: Sequence[str] = (),
        max_cost: float | None = None,
    ) -> str:
        """Try one goal in several worktrees. The attempts are the children of the run returned."""
        goal = self._tree.clean(goal)
        order = Order(goal=goal, agent=agent, verify=verify, max_cost=max_cost, by_person=True)
        return self._launch(plan_race(self._tree.root, order, attempts, models))

    async def shell(self, command: str, on_output: Callable[[str], None]) -> Result:
        """Run the person's own command. The chat's model sees its output at its next step."""
        self._begin(f"!{command}")
        return await attachments.run_own_command(self._tree.root, command, on_output)

    def answer(self, question_id: int, answer: Answer) -> None:
        tree = self._tree
        question = tree.desk.answer(question_id, answer)
        if question and answer.approved and answer.save_rules:
            tree.gate.save(question.rules)
            tree.desk.reconsider()

    def mark_read(self, notice_id: int) -> None:
        self._tree.desk.mark_read(notice_id)

    def interrupt(self) -> None:
        """Stop the chat's turn and the runs that it waits for. Background runs go on."""
        self._tree.muted = True
        lifecycle.stop(self._tree.root, Ending(Status.CANCELLED, "Interrupted."))

    def stop(self, run_id: str) -> None:
        run = self._tree.find(run_id)
        if not run.parent:
            self.interrupt()
            run.jobs.stop("The user stopped it")
        lifecycle.stop_branch(run, "The user stopped it.")

    def stop_all(self) -> None:
        self.stop(ROOT)

    def continue_run(self, run_id: str, extra_cost: float = 0.0) -> None:
        """Let a run that was cut short go on, with its cap raised by `extra_cost`."""
        run = self._addressed(run_id)
        if not 0 <= extra_cost < float("inf"):
            raise UsageError(f"A top-up must be an amount of dollars, and {extra_cost} is none.")
        lifecycle.top_up(run, extra_cost)
        if run.task or run.status is Status.COMPLETED:  # that takes a message
            return
        self._hear(run.plan.title)
        if not (run.status is Status.INTERRUPTED and resume.go_on(run)):
            lifecycle.send(run, Letter(role=Role.NOTE, text=prompt.text("continue")))

    def continue_interrupted(self) -> list[str]:
        """Let every run that a crash, a quit or a full disk cut short go on. Returns their ids."""
        if self._tree.journal.title:
            self._hear(self._tree.root.plan.title)
        return [run.id for run in resume.go_on(self._tree.root)]

    def finish_subtask(self, run_id: str) -> None:
        """Have a subtask sum its thread up for its parent."""
        run = self._tree.find(run_id)
        if run.plan.kind is not RunKind.SUBTASK:
            raise UsageError(f"{run.id} is not a subtask.")
        if run.record.conversing:
            self._hear(run.plan.title)
            run.record.conversing = False
            run.pace.renew()
            lifecycle.send(run, Letter(role=Role.NOTE, text=prompt.text("finish")))

    def compact(self, run_id: str = ROOT, focus: str = "") -> None:
        """Summarise a run's messages: now or, if it is busy or finished, before its next step."""
        run = self._with_history(run_id)
        run.focus = self._tree.clean(focus)
        run.changed.fire()
        if not run.parent:
            lifecycle.start(run)

    def set_mode(self, name: str) -> None:
        self._tree.gate.set_mode(name)
        self._tree.keep(mode=self.mode)
        self._tree.emit(ModeChanged(self.mode))
        self._tree.desk.reconsider()

    def set_model(self, name: str) -> None:
        models = self._tree.models
        models.use(name)
        models.warm([models.main])
        self._tree.root.record.model, self._tree.root.record.anchor = "", None
        self._tree.root.amend(models=(models.main,))
        self._tree.keep(model=models.main)

    def set_effort(self, level: str | None) -> None:
        """How hard the chat's model thinks, for this session. None leaves it to the provider."""
        if level not in (None, *EFFORTS):
            raise UsageError(f"There is no effort {level!r}. Choose: {', '.join(EFFORTS)}.")
        self._tree.models.set_effort(self._tree.root.plan.models[0], level)

    async def settled(self, *, wakes: bool = True) -> None:
        """Wait until no run has more to do in this process or, without `wakes`, before its next."""
        runs = self._tree.runs.values()
        await self._tree.root.changed.until(lambda: all(left_for_later(r, wakes) for r in runs))

    async def close(self) -> None:
        """Save everything. Runs at work become interrupted; sleeping ones sleep on."""
        tree = self._tree
        if self._closed:
            return
        self._closed, tree.open = True, False
        for run in tree.runs.values():
            lifecycle.stop(run, Ending(Status.INTERRUPTED, CUT_SHORT))
        try:
            await lifecycle.ended(tree.runs.values())
            await tree.release()
        finally:
            await tree.journal.close()

    def _launch(self, planned: Plan) -> str:
        if (verdict := judge(self._tree.root, planned)).decision is Decision.DENY:
            raise UsageError(verdict.reason)
        self._hear(planned.goal)
        return launch(self._tree.root, planned).id

    def _addressed(self, run_id: str) -> Run:
        run = self._tree.find(run_id)
        if run.plan.kind is RunKind.WRAPPER and not run.task:
            raise UsageError(f"{run.id} was one tool call, and has returned. Write to the chat.")
        return run

    def _hear(self, text: str) -> str:
        """The person has spoken: the session is worth keeping, and the chat may wake again."""
        tree = self._tree
        if self._closed or not text.strip():
            raise UsageError("The session is closed." if self._closed else "The message is empty.")
        text = tree.clean(text)
        self.start()
        tree.muted, tree.root.spawned, tree.desk.cap_refused = False, 0, False
        self._begin(text)
        return text

    def _begin(self, title: str) -> None:
        journal = self._tree.journal
        if not journal.title:
            journal.title = one_line(title, TITLE_WIDTH) or "untitled"
            journal.save_session()
            self._tree.root.save()
