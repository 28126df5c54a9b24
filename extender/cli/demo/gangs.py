"""The scene for gangs."""

from rich.text import Text

from extender.cli.demo.stage import Scene, Stage

_SIZE = 3


def _play(stage: Stage) -> Text:
    stage.add_nodes(4)
    for number in range(_SIZE):
        for gang in "ab":
            stage.submit(f"{gang}-{number}", gpus=8, labels={"berth.dev/gang": gang}, berth={"gang-size": str(_SIZE)})

    def whole() -> list[str]:
        return [gang.upper() for gang in "ab" if all(stage.node_of(f"{gang}-{number}") for number in range(_SIZE))]

    stage.within(10 if stage.has_berth else 2, whole)
    verdict = f"{whole()[0]} runs whole, and the other is next" if whole() else "deadlock: neither gang can finish"
    return stage.picture(verdict, good=bool(whole()))


GANGS = Scene("Gangs", "Two training jobs, A and B, each need 3 nodes of 4. Their pods arrive in turns.", _play)
