"""A new model for a recipe and a corpus: its vocabularies, and its pretrained parts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import transformers
from torch import nn

from srlfast.core.propositions import KINDS, detach_verb
from srlfast.core.senses import SenseIndex
from srlfast.core.settings import EncoderSettings, ModelSettings
from srlfast.core.spec import ModelSpec, TransformerSpec, Vocabularies
from srlfast.corpus.sentence import LabelledSentence
from srlfast.errors import InputError, OptionError
from srlfast.models.network import Network
from srlfast.models.transformer import TransformerWords
from srlfast.models.weights import build_network
from srlfast.text.lexicon import lemmatise
from srlfast.text.spelling import spell
from srlfast.training.dataset.vectors import read_vectors


def corpus_roles(sentences: Iterable[LabelledSentence]) -> tuple[str, ...]:
    propositions = (p for sentence in sentences for p in sentence.propositions)
    return tuple(sorted({span.role for p in propositions for span in detach_verb(p)}))


def _frequent(entries: Iterable[str], least: int) -> tuple[str, ...]:
    return tuple(sorted(entry for entry, count in Counter(entries).items() if count >= least))


def _vocabularies(settings: ModelSettings, sentences: Sequence[LabelledSentence]) -> Vocabularies:
    encoder = settings.encoder
    roles = corpus_roles(sentences)
    if not roles:
        raise InputError("the training corpus has no arguments; give one with role columns")
    words = [spell(word) for sentence in sentences for word in sentence.words]
    given = settings.graph.predicates != "found"
    reads_lemmas = encoder.lemma_size or (encoder.predicate_lemma_size and given)
    kinds = {p.kind for sentence in sentences for p in sentence.propositions}
    return Vocabularies(
        roles=roles,
        kinds=tuple(kind for kind in KINDS if kind in kinds and settings.graph.kinds),
        words=_frequent(map(str.lower, words), encoder.min_count) if encoder.word_size else (),
        # The empty lemma keeps the list, and so the input, there for the smallest of corpora.
        lemmas=("", *_frequent(map(lemmatise, words), encoder.min_count)) if reads_lemmas else (),
        chars=_frequent("".join(words), 2) if encoder.char_size else (),
    )


def _pretrained(settings: EncoderSettings) -> tuple[TransformerSpec, Any]:
    name = settings.transformer
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"encoder.transformer {name!r} does not load ({str(error).splitlines()[0]}); "
            "give a Hugging Face model name or a local folder"
        ) from error
    config = {key: value for key, value in model.config.to_dict().items() if key[0] != "_"}
    layers = settings.transformer_layers or model.config.num_hidden_layers
    if layers > model.config.num_hidden_layers or settings.mix > layers + 1:
        raise OptionError(
            f"{name} has {model.config.num_hidden_layers} layers; "
            "lower encoder.transformer_layers or encoder.mix"
        )
    config[model.config.attribute_map.get("num_hidden_layers", "num_hidden_layers")] = layers
    if config.get("layer_types"):
        config["layer_types"] = config["layer_types"][:layers]
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.no_truncation()

    def first_of(*tokens: str) -> int:
        ids = (getattr(tokenizer, f"{token}_token_id") for token in tokens)
        return next((int(found) for found in ids if found is not None), 0)

    positions = getattr(model.config, "max_position_embeddings", 512)
    spec = TransformerSpec(
        config=config,
        tokenizer=backend.to_str(),
        start_id=first_of("cls", "bos", "eos"),
        end_id=first_of("sep", "eos"),
        padding_id=first_of("pad"),
        unknown_id=first_of("unk"),
        max_pieces=min(512, positions - 2),  # RoBERTa's positions start at 2
    )
    return spec, model.state_dict()


def _start_orthogonal(lstm: nn.LSTM) -> None:
    """PyTorch's own start shrinks the signal in each layer, and three of them learn slowly."""
    for parameter in lstm.parameters():
        for gate in parameter.detach().chunk(4):
            nn.init.orthogonal_(gate) if gate.dim() > 1 else gate.zero_()


def new_model(
    settings: ModelSettings, sentences: Sequence[LabelledSentence], senses: SenseIndex | None = None
) -> tuple[ModelSpec, Network]:
    spec = ModelSpec(settings, _vocabularies(settings, sentences), senses=senses)
    if settings.encoder.transformer:
        transformer, pretrained = _pretrained(settings.encoder)
        spec = replace(spec, transformer=transformer)
    if settings.encoder.vectors:
        words = {spell(word).lower() for sentence in sentences for word in sentence.words}
        entries, vectors = read_vectors(settings.encoder, words)
        spec = replace(spec, vocabularies=replace(spec.vocabularies, vectors=entries))
    network = build_network(spec)
    for name, module in network.named_modules():
        if name.endswith("features.vectors.0"):
            module.load_state_dict({"weight": vectors})
        if isinstance(module, nn.LSTM):
            _start_orthogonal(module)
        if isinstance(module, TransformerWords):
            module.model.load_state_dict(
                {key: pretrained[key] for key in module.model.state_dict()}
            )
    return spec, network
