"""Starting from an existing model, which may have to learn new roles."""

from collections.abc import Sequence
from dataclasses import replace

from srlfast import store
from srlfast.core.schemata import SCHEMATA
from srlfast.core.senses import SenseIndex
from srlfast.core.settings import ModelSettings
from srlfast.core.spec import ModelSpec
from srlfast.corpus.roles import respell, spelling
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import OptionError
from srlfast.models.network import Network
from srlfast.models.weights import build_network, read_weights
from srlfast.training.setup import corpus_roles

_LABEL_LAYERS = ("labeller.output.", "labeller.weight.", "labels.")
_OPTIONAL = ("encoder.transformer.marks.", "pruner.encoder.transformer.marks.", "senses.", "arcs.")


def continued_model(
    start: store.ModelFolder,
    settings: ModelSettings,
    sentences: Sequence[LabelledSentence],
    senses: SenseIndex | None,
) -> tuple[ModelSpec, Network]:
    """The model of `start`, with its roles in the corpus's spelling and the new ones after them."""
    wanted, before = corpus_roles(sentences), start.spec
    known = [respell(role, spelling(wanted)) for role in before.vocabularies.roles]
    roles = (*known, *(role for role in wanted if role not in known))
    vocabularies = replace(before.vocabularies, roles=roles)
    spec = ModelSpec(settings, vocabularies, before.transformer, senses)
    network = build_network(spec)
    if not start.has_weights:  # a checkpoint supplies them all
        return spec, network
    weights, old = network.state_dict(), read_weights(start.path / store.WEIGHTS)
    tags = len(SCHEMATA[settings.graph.schema].tags) if settings.graph.family == "words" else 1
    unfit = OptionError(
        f"these settings change the shape of {start.path}; with --init, --set only train.* and "
        "such settings as dropout, freeze and window"
    )
    changed = {name for name in weights.keys() ^ old.keys() if not name.startswith(_OPTIONAL)}
    if changed or settings.graph.schema != before.settings.graph.schema:
        raise unfit
    for name in weights.keys() & old.keys():
        target, source = weights[name], old[name]
        if name.startswith(_LABEL_LAYERS):  # rows are [groups, labels], and labels go by role
            source = source.unflatten(0, (-1, len(known) * tags))
            target = target.unflatten(0, (-1, len(roles) * tags))[:, : len(known) * tags]
        if target.shape != source.shape:
            raise unfit
        target.copy_(source)
    return spec, network
