"""The scene for packing."""

from rich.text import Text

from extender.cli.demo.stage import Scene, Stage


def _play(stage: Stage) -> Text:
    stage.add_nodes(4)
    for number in range(8):
        stage.submit(f"small-{number}", gpus=2)
    for number in range(2):
        stage.submit(f"large-{number}", gpus=8)
    started = sum(bool(stage.node_of(f"large-{number}")) for number in range(2))
    return stage.picture(f"{started} of 2 large pods started", good=started == 2)


PACKING = Scene("Packing", "Eight 2-GPU pods (S) arrive, then two 8-GPU pods (L). There is room for all.", _play)
