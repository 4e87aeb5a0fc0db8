"""Replays a person's history through the HTTP API, checking every recall on the way."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.histories import Change, Chat, History, Question, Verb
from benchmarks.vectors import MODEL, Vector, as_fields

MODES = ("words", "vector", "both")
TOP = 10
# The most that the API takes as a query, and gives as hits.
_LONGEST_QUERY, _ALL = 4000, 1000

Post = Callable[[str, dict[str, Any]], Any]


class WrongRecall(Exception):
    """It gave what should be gone, or missed what should be there."""


class Memory(NamedTuple):
    id: str
    version: int
    text: str


class Score(NamedTuple):
    dataset: str
    task: str
    relevant: int
    # How many memories the person has, and how many relevant ones each mode put in its top ten.
    among: int
    found: dict[str, int]


class Replay:
    """It keeps its own record of what the person has, and no recall may give anything else."""

    def __init__(self, history: History, post: Post, embed: Callable[[str], Vector] | None) -> None:
        """Without `embed`, the server computes the embeddings."""
        self.history, self._post, self._embed = history, post, embed
        self.current: dict[str, Memory] = {}
        self.gone: list[Memory] = []
        self.counts: Counter[str] = Counter()

    def write(self) -> None:
        for chat in self.history.chats:
            body = {"items": chat.messages, "metadata": {"person": self.history.person}}
            source = self._post("/v1/conversations", body)["id"]
            self.counts["conversations"] += 1
            for change in chat.changes:
                self._apply(change, chat, source)

    def ask(self) -> list[Score]:
        for memory in self.gone:
            self._recall(memory.text)
        for memory in self.current.values():
            self._expect(memory)
        return [self._score(question) for question in self.history.questions]

    def _apply(self, change: Change, chat: Chat, source: str) -> None:
        subject = change.replaces or change.subject
        is_new = change.verb is Verb.ADD and not change.replaces and subject not in self.current
        old = None if is_new else self.current[subject]
        if old:
            revision = self._expect(old)
            self.gone.append(self.current.pop(subject))
        path, body = "/v1/memories", self._observation(change, chat, source)
        if old is None or change.verb is Verb.ADD:
            body["person"], outcome = self.history.person, "replaced" if old else "added"
            body["supersedes"] = [old.id] if old and change.replaces else []
        elif change.verb is Verb.AMEND:
            path, outcome = f"{path}/{old.id}", "amended"
            body["expected_revision"] = revision
        else:
            path, outcome = f"{path}/{old.id}/forget", "forgotten"
            body = {"expected_revision": revision}
        written = self._post(path, body)
        self.counts[outcome] += 1
        if change.verb is not Verb.FORGET:
            self.current[change.subject] = Memory(written["id"], written["version"], change.text)
        if old:
            self._recall(old.text)
            if change.verb is Verb.AMEND:
                for line in set(old.text.splitlines()) - set(change.text.splitlines()):
                    self._recall(line)

    def _observation(self, change: Change, chat: Chat, source: str) -> dict[str, Any]:
        return {
            "content": change.text,
            "subject": change.subject,
            "derived_from": source,
            "observed_at": chat.at.isoformat(),
            **self._embedding(change.text),
        }

    def _score(self, question: Question) -> Score:
        relevant = {self.current[subject].id for subject in question.relevant}
        recalled = self._recall(question.text)
        for ending in question.forgotten:
            if not any(_has_line(memory.text, ending) for memory in self.gone):
                raise WrongRecall(f"The dataset forgets what was never recalled: {ending!r}")
            for hits in (*recalled.values(), *self._recall(ending).values()):
                if any(_has_line(hit["content"], ending) for hit in hits):
                    raise WrongRecall(f"Recalled what the dataset lists as forgotten: {ending!r}")
            self.counts["listed as forgotten"] += 1
        found = {
            mode: len(relevant & {hit["id"] for hit in hits})
            for mode, hits in self._recall(question.text, TOP).items()
        }
        return Score(self.history.dataset, question.task, len(relevant), len(self.current), found)

    def _expect(self, memory: Memory) -> int:
        """Show that each mode finds it by its own text and vector. Gives its revision."""
        for mode, hits in self._recall(memory.text, TOP).items():
            revisions = {hit["id"]: int(hit["revision"]) for hit in hits}
            if memory.id not in revisions:
                raise WrongRecall(f"Mode {mode} missed {memory}")
        return revisions[memory.id]

    def _recall(self, text: str, limit: int = _ALL) -> dict[str, list[Any]]:
        """In each mode. By default it takes everything that matches, however weakly."""
        query = {"query": text[:_LONGEST_QUERY], "person": self.history.person, "limit": limit}
        allowed, recalled = set(self.current.values()), {}
        for mode in MODES:
            body = query | self._embedding(text) | {"mode": mode}
            recalled[mode] = self._post("/v1/memories/search", body)["data"]
            self.counts["recalls"] += 1
            for hit in recalled[mode]:
                if (memory := Memory(hit["id"], hit["version"], hit["content"])) not in allowed:
                    raise WrongRecall(f"Mode {mode} recalled what is gone or another's: {memory}")
        return recalled

    def _embedding(self, text: str) -> dict[str, str]:
        return as_fields(self._embed(text), MODEL) if self._embed else {}


def replay_all(
    histories: Sequence[History], post: Post, embed: Callable[[str], Vector] | None
) -> tuple[list[Score], Counter[str]]:
    """Questions are asked once everyone is stored, so that each person is the others' bystander."""
    replays = [Replay(history, post, embed) for history in histories]
    for replay in replays:
        replay.write()
    scores = [score for replay in replays for score in replay.ask()]
    return scores, sum((replay.counts for replay in replays), Counter())


def recall_at_ten(scores: Sequence[Score], mode: str | None, *, capped: bool = True) -> float:
    """The mean over questions. Capped, ten relevant hits are full marks. No mode means chance."""
    return mean(
        (one.found[mode] if mode else one.relevant * min(1, TOP / one.among))
        / (min(TOP, one.relevant) if capped else one.relevant)
        for one in scores
    )


def table(scores: Sequence[Score]) -> Iterator[str]:
    yield f"| recall@{TOP} | questions | {' | '.join(MODES)} | chance |\n{'|---' * 6}|"
    for dataset in dict.fromkeys(one.dataset for one in scores):
        own = [one for one in scores if one.dataset == dataset]
        rows = [(dataset, own, True)]
        if any(one.relevant > TOP for one in own):
            rows.append((f"{dataset}, uncapped", own, False))
        for task in dict.fromkeys(one.task for one in own):
            if len(group := [one for one in own if one.task == task]) > 1:
                rows.append((f"{dataset}: {task}", group, True))
        for name, group, capped in rows:
            means = [f"{recall_at_ten(group, mode, capped=capped):.2f}" for mode in (*MODES, None)]
            yield f"| {name} | {len(group)} | {' | '.join(means)} |"


def _has_line(text: str, ending: str) -> bool:
    return any(line.endswith(ending) for line in text.splitlines())
