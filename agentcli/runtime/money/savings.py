"""An estimate of what delegation saved."""

from agentcli.messages import Usage
from agentcli.runtime.tree import Tree


def saved_by_delegation(tree: Tree) -> float:
    """What the subagents' tokens would have cost on the chat's model, less what they did cost.

    It leaves out the larger saving, which no ledger shows: the chat never resends what they read.
    """
    main = tree.root.models[0]
    saved = 0.0
    for run in tree.root.descendants():
        own = run.account.own
        if main.price and own.turns and not own.unpriced and run.record.model != main.name:
            # Priced as its mean call, since their sum would fall in a long-context tier.
            sent, cached = own.input_tokens // own.turns, own.cached_tokens // own.turns
            mean = Usage(sent, cached, output_tokens=own.output_tokens // own.turns)
            saved += main.price.cost(mean) * own.turns - own.cost_usd
    return max(round(saved, 9), 0.0)
