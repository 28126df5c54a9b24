"""The claims in force: what the API server stores, under what Berth has planned since."""

from msgspec.structs import replace

from extender.model.claim import Claim, Kind, Phase, Share
from extender.state.memo import Memo


class Claims:
    """Only Berth writes a claim's status, so what it planned stays in force whatever older version the watch shows."""

    def __init__(self) -> None:
        self.stored: dict[str, Claim] = {}
        self.planned: dict[str, Claim | None] = {}
        """None for a claim that Berth is deleting."""
        self.live: dict[str, Claim] = {}
        self.by_kind: dict[Kind, dict[str, Claim]] = {kind: {} for kind in Kind}
        self.bookings_in: dict[str, dict[str, Claim]] = {}
        """By namespace."""
        self.on: dict[str, dict[str, list[Share]]] = {}
        """By node, then by claim."""
        self.awaited: frozenset[str] = frozenset()
        """The claims that are due, and that an owner is waiting for."""
        self.numbers: dict[str, int] = {}
        """A number for each claim, by which arrays refer to it."""
        self.numbered: dict[int, Claim] = {}
        self.version = 0
        self.memo = Memo(4096)
        """For whatever depends on the claims alone."""

    def open_to_guests(self) -> set[str]:
        """The claims whose room interruptible pods may use. A restart forgets `awaited`, but not what is Active."""
        own = (*self.by_kind[Kind.HOLD].values(), *self.by_kind[Kind.GANG].values())
        return self.live.keys() - self.awaited - {claim.key for claim in own if claim.grant.phase is Phase.ACTIVE}

    def see(self, claim: Claim) -> set[str]:
        """Each of these gives the nodes whose claims have changed."""
        self.stored[claim.key] = claim
        planned = self.planned.get(claim.key)
        if planned and planned.kind is Kind.BOOKING and planned.uid != claim.uid:
            del self.planned[claim.key]
        return self._settle(claim.key)

    def remove(self, key: str) -> set[str]:
        self.stored.pop(key, None)
        self.planned.pop(key, None)
        return self._settle(key)

    def plan(self, key: str, claim: Claim | None) -> set[str]:
        self.planned[key] = claim
        return self._settle(key)

    def forget_plans(self) -> set[str]:
        keys, self.planned = self.planned, {}
        return {node for key in keys for node in self._settle(key)}

    def _settle(self, key: str) -> set[str]:
        stored = self.stored.get(key)
        new = self.planned.get(key, stored)
        if new and stored and new.kind is Kind.BOOKING:
            new = replace(stored, grant=new.grant)
        old = self.live.get(key)
        if old == new:
            return set()
        self.version += 1
        self.memo.clear()
        number = self.numbers.get(key, self.version)
        if old:
            self._unindex(old)
        if new:
            self._index(new, number)
        # A hold often trades one node for another, which changes nothing on the rest.
        if old and new and new.kind is Kind.HOLD and (old.slots, old.grant.start) == (new.slots, new.grant.start):
            return {share.node for share in set(old.grant.shares) ^ set(new.grant.shares)}
        return {share.node for claim in (old, new) if claim for share in claim.grant.shares}

    def _index(self, claim: Claim, number: int) -> None:
        key = claim.key
        self.numbers[key] = number
        self.live[key] = self.by_kind[claim.kind][key] = self.numbered[number] = claim
        if claim.kind is Kind.BOOKING:
            self.bookings_in.setdefault(claim.namespace, {})[key] = claim
        for share in claim.grant.shares:
            self.on.setdefault(share.node, {}).setdefault(key, []).append(share)

    def _unindex(self, claim: Claim) -> None:
        key = claim.key
        del self.live[key], self.by_kind[claim.kind][key], self.numbered[self.numbers.pop(key)]
        self.bookings_in.get(claim.namespace, {}).pop(key, None)
        for node in {share.node for share in claim.grant.shares}:
            del self.on[node][key]
            if not self.on[node]:
                del self.on[node]
