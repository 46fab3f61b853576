"""An estimate of what delegation saved."""

from agentcli.messages import Usage
from agentcli.runtime.tree import Tree


def saved_by_delegation(tree: Tree) -> float:
    """What the subagents' tokens would have cost on the chat's model, less what they did cost.

    It leaves out the larger saving, which no ledger shows: the chat never resends what they read.
    """
    price = tree.root.models[0].price
    saved = 0.0
    for run in tree.root.descendants():
        own = run.account.own
        if price and not own.unpriced:
            usage = Usage(own.input_tokens, own.cached_tokens, output_tokens=own.output_tokens)
            saved += price.cost(usage) - own.cost_usd
    return max(round(saved, 9), 0.0)
