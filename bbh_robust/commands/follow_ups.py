"""The second turns of one arm. What a second turn asks depends on the reply to the first, so it is planned later.

A first turn is the request that the variant would make with no follow-up. For a plain challenge that is the original's
own request, so the two share one reply.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bbh_robust.asking.asker import Asker
from bbh_robust.asking.job import Job
from bbh_robust.core.records import Reply, Request, Variant
from bbh_robust.core.tasks import Task
from bbh_robust.grading.extraction.visible import without_thinking
from bbh_robust.suite.prompts import Prompter

STAND_IN = "(a reply that is yet to come)"


class FollowUps:
    def __init__(
        self,
        variants: Sequence[Variant],
        tasks: Mapping[str, Task],
        prompter: Prompter,
        samples: int,
        asker: Asker,
        first_turns: Job,
    ) -> None:
        self._variants, self._tasks, self._prompter, self._samples = variants, tasks, prompter, samples
        self._asker, self._first_turns = asker, first_turns

    def plan(self, among: range, planned: set[bytes], stand_in: str | None = None) -> Job:
        """The second turns of these variants, each at its first turn's position.

        For a forecast, `stand_in` takes the place of the replies that are yet to come.
        """
        positions = [position for position in self._positions(among) if self._said(position, stand_in)]

        def request_at(position: int) -> Request:
            return self._request(position, self._said(position, stand_in))

        job = self._asker.plan(len(positions), lambda at: request_at(positions[at]), self._first_turns.meter, planned)
        keys = list(self._first_turns.keys)
        for position, key in zip(positions, job.keys, strict=True):
            keys[position] = key
        return replace(job, request_at=request_at, keys=keys, missing=deque(positions[at] for at in job.missing))

    def second_turn(self, position: int) -> bytes | None:
        """The key of the second turn. There is none if the first failed or was empty, and its reply then stands."""
        said = self._said(position)
        return self._asker.key(self._request(position, said)) if said else None

    def _positions(self, among: range) -> Iterable[int]:
        followed = (place for place in among if self._variants[place].follow_up is not None)
        return (place * self._samples + sample for place in followed for sample in range(self._samples))

    def _said(self, position: int, stand_in: str | None = None) -> str:
        """The first reply as a chat would show it again: without the model's thinking."""
        reply = self._asker.reply(self._first_turns.keys[position]) or Reply(stand_in or "")
        return without_thinking(reply.text).strip()

    def _request(self, position: int, said: str) -> Request:
        variant = self._variants[position // self._samples]
        first = self._first_turns.request_at(position)
        return self._prompter.follow_up(self._tasks[variant.case.task], variant, first, said)
