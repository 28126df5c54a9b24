"""What `berth queue` and `berth explain` ask the viewer. Only the caller's own pods get more than a general reason."""

from msgspec.structs import replace

from extender.questions.explaining import ExplainRequest, answer_explain
from extender.questions.own_pods import OwnPods
from extender.questions.question import Question
from extender.report.explain import Report
from extender.report.queue import Queue, QueueRequest, list_queue
from extender.state.cluster import State


class ListQueue(Question[Queue]):
    namespace: str | None
    """None lists them all."""
    own: OwnPods | None

    def answer(self, state: State, now: int) -> Queue:
        if self.own is None:
            return list_queue(state, QueueRequest(namespace=self.namespace, visible=frozenset()), now)
        request = QueueRequest(namespace=self.namespace, visible=self.own.visible)
        return list_queue(self.own.put_into(state), request, now)


class Explain(Question[Report | None]):
    request: ExplainRequest
    own: OwnPods

    def answer(self, state: State, now: int) -> Report | None:
        return answer_explain(self.own.put_into(state), replace(self.request, visible=self.own.visible), now)
