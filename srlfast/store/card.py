"""The model card: what a model is, how it was trained, and what its export cost."""

from pathlib import Path
from typing import Any

from srlfast import store
from srlfast.core.spec import ModelSpec

_EXPORT = "## Export"


def training_card(spec: ModelSpec, about: dict[str, Any]) -> str:
    graph, encoder, training = spec.settings.graph, spec.settings.encoder, about["training"]
    lines = [
        f"# {about['name']}",
        "",
        "A semantic role labelling model for srlfast. Load this folder with `Parser.load`. "
        f"`{store.CONFIG}` has all its settings.",
        "",
        "| Fact | Value |",
        "| --- | --- |",
        f"| Graph | over {graph.family}, second order: {graph.second_order} |",
        f"| Pretrained encoder | {encoder.transformer or 'none'} |",
        f"| Predicates | {graph.predicates} |",
        f"| Roles | {len(spec.vocabularies.roles)} |",
        f"| Training sentences | {training['sentences']:,} |",
    ]
    others = {
        "frame_examples": "Frame examples",
        "model_labelled_sentences": "Model-labelled sentences",
    }
    lines += [f"| {title} | {training[key]:,} |" for key, title in others.items() if training[key]]
    lines += [
        f"| Dev {stage['metric']} of the {name} | {stage['best']:.2f}, at epoch {stage['epoch']} |"
        for name, stage in training["stages"].items()
    ]
    lines += [f"| Gold spans that {why} | {n}, left out |" for why, n in training["lost"].items()]
    licence = (
        "The weights are bound by the licences of the training data and of what they start from."
    )
    credit = [spec.senses.credit] if spec.senses else []
    return "\n".join([*lines, "", licence, *credit, ""])


def exported_card(source: Path, report: dict[str, Any]) -> str:
    """The card of the folder `source`, with a new last section on this export."""
    path = source / store.CARD
    card = path.read_text(encoding="utf-8") if path.is_file() else ""
    lines = [
        card.partition(_EXPORT)[0].rstrip(),
        "",
        _EXPORT,
        "",
        f"The weights are stored once, as {report['precision']}. Divergence is the share of the "
        "probability mass that differs from the PyTorch reference on the check sentences.",
        "",
        "| Graph | Divergence |",
        "| --- | --- |",
        *(f"| `{store.graph_name(p)}` | {d:.4%} |" for p, d in report["divergence"].items()),
    ]
    if f1 := report.get("dev_f1"):
        lines += [
            "",
            f"Dev F1 is {f1['before']:.2f} before the export and {f1['after']:.2f} after.",
        ]
    return "\n".join([*lines, ""])
