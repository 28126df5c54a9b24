"""What the last pass found out about the teams that wait, and who has lately wasted a turn."""

from extender.model.events import HoldsMadeFirm, LimitHeld, RivalsListed, TurnMissed
from extender.model.pod import Pod
from extender.model.team import LimitHold, Rival
from extender.state.attempts import BackOff
from extender.state.tenants import Tenants

_FOR_A_POD = (10, 3600)
_FOR_A_TEAM = (5, 600)
"""The first and the longest back-off."""
_FORGIVEN_AFTER = 60
"""A team that has missed no turn for this long after its back-off begins with the first again."""


class Contest:
    def __init__(self, tenants: Tenants) -> None:
        self._tenants = tenants
        self.limit_holds: dict[str, LimitHold] = {}
        """By tenant."""
        self.firm: tuple[str, ...] = ()
        self.first_held: dict[str, int] = {}
        self.rivals: tuple[Rival, ...] = ()
        self.is_known = False
        """Whether a pass has listed the rivals since this process began."""
        self._pods: dict[str, BackOff] = {}
        self._teams: dict[str, BackOff] = {}
        """A back-off for each pod alone would let a team with many pods that cannot start keep room idle for ever."""

    def note(self, event: LimitHeld | HoldsMadeFirm | RivalsListed | TurnMissed) -> None:
        match event:
            case LimitHeld(tenant, None):
                self.limit_holds.pop(tenant, None)
            case LimitHeld(tenant, LimitHold() as hold):
                self.limit_holds[tenant] = hold
            case HoldsMadeFirm(firm, first_held):
                self.firm, self.first_held = firm, first_held
            case RivalsListed(rivals):
                self.rivals = rivals
                self.is_known = True
            case TurnMissed(pod, at):
                self._pods[pod.uid] = _next(self._pods.get(pod.uid), _FOR_A_POD, at)
                self._teams = {key: each for key, each in self._teams.items() if at < each.until + _FORGIVEN_AFTER}
                last = self._teams.get(tenant := self._tenants.of(pod.namespace).name)
                if last is None or last.until <= at:
                    self._teams[tenant] = _next(last, _FOR_A_TEAM, at)

    def forget(self, uid: str) -> None:
        self._pods.pop(uid, None)

    def next_turn(self, pod: Pod) -> int:
        """From when room may be kept for it again."""
        own = self._pods.get(pod.uid)
        return max(own.until if own else 0, self.teams_next_turn(pod.namespace))

    def teams_next_turn(self, namespace: str) -> int:
        back_off = self._teams.get(self._tenants.of(namespace).name)
        return back_off.until if back_off else 0


def _next(last: BackOff | None, lengths: tuple[int, int], now: int) -> BackOff:
    length = min(2 * last.length, lengths[1]) if last else lengths[0]
    return BackOff(now + length, length)
