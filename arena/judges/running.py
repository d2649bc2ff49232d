"""Running a judge. Each reply is stored as it comes, and what is stored is never asked for again."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from django.db import transaction

from arena.battles import budget, limits
from arena.battles.budget import Amount
from arena.battles.jobs import CALLS_AT_ONCE, leased, patiently, while_leased
from arena.battles.refusals import Refusal
from arena.catalog.keys import MissingKey
from arena.catalog.models import Prompt
from arena.database import in_database, storable
from arena.judges.asking import Question
from arena.judges.cases import Case, Order
from arena.judges.models import Judge, Run, Verdict
from arena.judges.planning import Plan
from arena.providers.calls import Server
from arena.providers.clients import run_calls
from arena.providers.failures import Failure
from arena.providers.replies import Reply

FAILURES_IN_A_ROW = 8  # calls that failed every try, after which the model is taken to be down
SMALLEST_ROUND = 16  # comparisons between two fits for adaptive pairing
OUT_OF_BUDGET = (
    "Today's budget is used up. Raise it under Settings, or run the judge again after midnight UTC."
)


def run(request: Run, on_verdict: Callable[[], None] = lambda: None) -> str:
    """Returns why it ended short of its goal, if it did. Raises AlreadyRunning."""
    with leased(Run.objects.filter(pk=request.pk)) as lease:
        judge = Judge.objects.select_related("arena", "endpoint").get(pk=request.judge_id)
        this = Judge.objects.filter(pk=judge.pk)
        this.update(problem="")
        try:
            sitting = Sitting(judge, judge.endpoint.server(), request.goal, on_verdict)
            if not judge.endpoint.url:
                sitting.problem = "Its model is not running. Start the site with --local-models."
            elif not run_calls(while_leased(lease, [sitting.judge_all()])):
                sitting.problem = "It was stopped."
            problem = sitting.problem
        except MissingKey as error:
            problem = str(error)
        this.update(problem=storable(problem))
        return problem


@dataclass
class Sitting:
    judge: Judge
    server: Server
    goal: int
    on_verdict: Callable[[], None]
    problem: str = ""
    is_over: bool = False
    failures: int = 0  # in a row
    waiting: deque[Order] = field(default_factory=deque)

    async def judge_all(self) -> None:
        plan = await in_database(Plan, self.judge)
        self.waiting += plan.halves
        lanes = min(self.server.max_concurrent, CALLS_AT_ONCE)
        while not self.is_over:
            for comparison in await in_database(next_round, plan, self.goal):
                self.waiting += (comparison, comparison.swapped)
            if not self.waiting:
                return
            await asyncio.gather(*(self.lane() for _ in range(lanes)))
            if self.waiting and not self.is_over:
                self.problem, self.is_over = OUT_OF_BUDGET, True

    async def lane(self) -> None:
        while self.waiting and not self.is_over:
            order = self.waiting.popleft()
            try:
                failure = await patiently(partial(self.hear, order))
            except Refusal:
                # The other lanes will give back what they do not use, which may leave room for this.
                self.waiting.appendleft(order)
                return
            self.failures = self.failures + 1 if failure else 0
            if failure:
                self.problem = f"Some calls failed, and the next run will try them again. {failure.reason}"
                if failure.blame in ("endpoint", "contestant") or self.failures >= FAILURES_IN_A_ROW:
                    self.problem, self.is_over = failure.reason, True

    async def hear(self, order: Order) -> Failure | None:
        """Returns a failure only if it may pass, in which case nothing is stored."""
        if hearing := await in_database(open_hearing, self.judge, order):
            try:
                await hearing.reply.receive(self.server)
            finally:
                await in_database(close_hearing, hearing)
            if (failure := hearing.reply.failure) and failure.status != "rejected":
                return failure
        self.on_verdict()
        return None


def next_round(plan: Plan, goal: int) -> list[Order]:
    room = goal - len(plan.begun)
    if room <= 0:
        return []
    if plan.wanted or len(plan.answered) < 3:
        return plan.take(min(room, len(plan.wanted) or room))
    # Here, since the web process imports this module too.
    from arena.judges.evidence import pair_shares, rulings

    size = max(SMALLEST_ROUND, 2 * len(plan.answered), len(plan.begun) // 5)
    return plan.take(min(room, size), pair_shares(plan.judge.arena, rulings(plan.judge), plan.answered))


@dataclass(frozen=True)
class Hearing:
    verdict: Verdict  # not yet saved
    question: Question
    reply: Reply
    held: Amount
    spending_id: int


def open_hearing(judge: Judge, order: Order) -> Hearing | None:
    """None if the judge is not to see these answers. Raises Refusal if the budget has no room."""
    case = Case.of(order)
    # Checked for every call, since a voter may erase their text during a run.
    if case.prompt.typed and judge.endpoint.provider not in case.prompt.providers:
        return None
    verdict = Verdict(
        judge=judge,
        prompt=case.prompt,
        model_a_id=order.model_a,
        model_b_id=order.model_b,
        turns=len(case.turns),
        length=case.length,
    )
    if not case.is_blind:
        verdict.failure = Verdict.Failure.NOT_BLIND
        Verdict.objects.bulk_create([verdict], ignore_conflicts=True)
        return None
    question = Question.of(judge, case.parts())
    # The most that the call can use is charged first, so that even a killed run keeps to the budget.
    held = budget.most_used([(judge, question.call)])
    with transaction.atomic():
        budget.require(limits.lock(judge.arena_id), held)
        return Hearing(verdict, question, Reply(question.call), held, budget.spend(judge.arena_id, held))


@transaction.atomic
def close_hearing(hearing: Hearing) -> None:
    verdict, reply, held = hearing.verdict, hearing.reply, hearing.held
    verdict.tokens, verdict.dollars = used = budget.used(verdict.judge, reply)
    budget.adjust(hearing.spending_id, used.tokens - held.tokens, used.dollars - held.dollars)
    if reply.status == "rejected":
        verdict.failure, said = Verdict.Failure.REJECTED, str(reply.failure)
    elif reply.ending:
        verdict.winner, said = hearing.question.winner(reply), reply.text.strip()
        if verdict.winner is None:
            verdict.failure = Verdict.Failure.LIMIT if reply.ending == "limit" else Verdict.Failure.UNREADABLE
    else:
        return
    # The lock makes an erasure come wholly before this, or wholly after.
    prompt = (
        Prompt.objects.select_for_update(no_key=True).only("typed", "providers").get(pk=verdict.prompt_id)
    )
    verdict.explanation = "" if prompt.typed and not prompt.providers else storable(said)
    Verdict.objects.bulk_create([verdict], ignore_conflicts=True)
