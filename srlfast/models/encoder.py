"""Zhou et al.'s equations 1 to 3: word features side by side, then an optional BiLSTM."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from srlfast.core.spec import FIRST_ID, PADDING, PREDICATE, ModelSpec
from srlfast.models.transformer import TransformerWords


class BiLSTM(nn.LSTM):
    def __init__(self, inputs: int, size: int, layers: int = 1, dropout: float = 0.0) -> None:
        between = dropout if layers > 1 else 0.0
        super().__init__(
            inputs, size, layers, batch_first=True, dropout=between, bidirectional=True
        )

    def run(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The states [batch, n, 2 size] and the top layer's final states [batch, 2 size]."""
        inputs = inputs.to(next(self.parameters()).dtype)
        packed = pack_padded_sequence(inputs, lengths.cpu(), batch_first=True, enforce_sorted=False)
        # Asked for bf16, CUDA's autocast gives an LSTM fp16, in which small gradients vanish.
        with torch.autocast("cuda", enabled=False):
            output, (final, _) = self(packed)
        states, _ = pad_packed_sequence(output, batch_first=True, total_length=inputs.shape[1])
        return states, torch.cat([final[-2], final[-1]], -1)


class CharLSTM(nn.Module):
    """A word as the final states of a one-layer BiLSTM over its characters."""

    def __init__(self, chars: int, embedding_size: int, size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(chars, embedding_size)
        self.lstm = BiLSTM(embedding_size, size // 2)

    def forward(self, chars: Tensor) -> Tensor:
        flat = chars.flatten(0, 1)  # [batch n, chars]
        _, final = self.lstm.run(self.embedding(flat), (flat > 0).sum(1).clamp(min=1))
        return final.reshape(chars.shape[0], chars.shape[1], 2 * self.lstm.hidden_size)


class Encoder(nn.Module):
    """The inputs of `pad_batch` -> [batch, n, size], with Root at position 0."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        settings, vocabularies = spec.settings.encoder, spec.vocabularies
        self.transformer = TransformerWords(spec) if spec.transformer else None
        self.size = self.transformer.size if self.transformer else 0

        given = spec.settings.graph.predicates != "found"
        marked = self.transformer is not None and self.transformer.marks is not None
        tables = {
            "words": (len(vocabularies.words) + FIRST_ID, settings.word_size),
            "lemmas": (len(vocabularies.lemmas) + FIRST_ID, settings.lemma_size),
            "marks": (PREDICATE + 1, settings.predicate_size if given and not marked else 0),
            "predicate_lemmas": (
                len(vocabularies.lemmas) + FIRST_ID,
                settings.predicate_lemma_size if given else 0,
            ),
        }
        self.features = nn.ModuleDict(
            {name: nn.Embedding(rows, size) for name, (rows, size) in tables.items() if size}
        )
        self.size += sum(size for _, size in tables.values())
        if vocabularies.vectors:
            vectors = nn.Embedding(len(vocabularies.vectors) + FIRST_ID, settings.vectors_width)
            projection = nn.Linear(settings.vectors_width, settings.vectors_size)
            self.features["vectors"] = nn.Sequential(vectors.requires_grad_(False), projection)
            self.size += settings.vectors_size
        if settings.char_size:
            chars = len(vocabularies.chars) + FIRST_ID
            self.features["chars"] = CharLSTM(
                chars, settings.char_embedding_size, settings.char_size
            )
            self.size += settings.char_size // 2 * 2

        self.input_dropout = nn.Dropout1d(settings.input_dropout)  # drops one feature of one word
        self.dropout = nn.Dropout(settings.dropout)
        self.lstm = None
        if settings.lstm_layers:
            self.lstm = BiLSTM(
                self.size, settings.lstm_size, settings.lstm_layers, settings.dropout
            )
            self.size = 2 * settings.lstm_size

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        marks = inputs["marks"]
        if "predicate_lemmas" in self.features:
            inputs = {**inputs, "predicate_lemmas": inputs["lemmas"] * (marks == PREDICATE)}
        parts = [self.transformer(inputs)] if self.transformer else []
        parts += [feature(inputs[name]) for name, feature in self.features.items()]
        states = torch.cat([self.input_dropout(part) for part in parts], -1)
        if self.lstm is not None:
            states, _ = self.lstm.run(states, (marks != PADDING).sum(1))
        dropped: Tensor = self.dropout(states)
        return dropped
