"""The prioritize verb, which kube-scheduler calls only when filter has left it a choice."""

from extender.kube.decode.pods import read_pod
from extender.placement.framework import pod_context
from extender.placement.scoring.rank import ranked
from extender.webhook.context import Context
from extender.webhook.offers import Offer

_TOP_SCORE = 10


async def prioritize_nodes(context: Context, offer: Offer) -> list[dict[str, object]]:
    """Only the best gets the top score. The rest run down from there to 0 by rank."""
    nodes, names = context.state.nodes, offer.names()
    rows = nodes.find(names)
    pod = context.state.completed(read_pod(offer.pod))
    ranking = pod_context(context.state, pod, context.now())
    order = nodes.named(ranked(ranking, rows[nodes.present[rows]]))
    scores = {name: _TOP_SCORE * (len(order) - rank) // len(order) for rank, name in enumerate(order)}
    return [{"Host": name, "Score": scores.get(name, 0)} for name in names]
