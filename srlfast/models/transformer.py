"""Word vectors from any transformers encoder."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from srlfast.core.spec import UNDECIDED, ModelSpec

BERT_TYPES = "bert", "roberta", "xlm-roberta"  # these share one layer structure


def build_transformer(config: dict[str, Any]) -> Any:
    """The bare encoder with random weights, without the pooler that nothing here reads."""
    model = AutoModel.from_config(AutoConfig.for_model(**config), dtype=torch.float32)
    if hasattr(model, "pooler"):
        model.pooler = None
    return model


def _lowest_parts(model: Any, layers: int) -> list[nn.Module]:
    """The first `layers` layers, and all the embeddings below them."""
    if not layers:
        return []
    stack = next(part for part in model.modules() if isinstance(part, nn.ModuleList))
    return [getattr(model, "embeddings", model.get_input_embeddings()), *stack[:layers]]


class TransformerWords(nn.Module):
    """h[i] = the mean of word i's first and last piece, in a learned mix of the top layers."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        assert spec.transformer
        settings = spec.settings.encoder
        self.model = build_transformer(spec.transformer.config)
        self.size: int = self.model.config.hidden_size
        self.frozen = settings.freeze == "all"
        self.mix = nn.Parameter(torch.zeros(settings.mix)) if settings.mix > 1 else None
        embeddings = self.model.get_input_embeddings()
        self.marks = None
        if spec.settings.graph.predicates != "found" and not self.frozen:
            # Rows: undecided (always zero), not a predicate, predicate.
            self.marks = nn.Embedding(3, embeddings.embedding_dim, padding_idx=0)
            nn.init.zeros_(self.marks.weight)
        if settings.freeze != "nothing":
            (self.model if self.frozen else embeddings).requires_grad_(False)
        self._fixed = _lowest_parts(self.model, settings.frozen_layers)
        for part in self._fixed:
            part.requires_grad_(False)

    @property
    def uses_sdpa(self) -> bool:
        return bool(self.model.config._attn_implementation == "sdpa")

    def train(self, mode: bool = True) -> "TransformerWords":
        super().train(mode)
        self.model.train(mode and not self.frozen)
        for part in self._fixed:
            part.eval()
        return self

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        pieces, first, last = inputs["pieces"], inputs["first"], inputs["last"]
        embedded = self.model.get_input_embeddings()(pieces)  # [batch, pieces, size]
        if self.marks is not None:
            # Root and the padding words all land on piece 0, and all with the zero row.
            given = (inputs["marks"] - UNDECIDED).clamp(min=0)
            embedded = embedded + self.marks(torch.zeros_like(pieces).scatter(1, first, given))
        mask = inputs["piece_mask"]
        if (
            torch.is_grad_enabled()
            and self.uses_sdpa
            and self.model.config.model_type in BERT_TYPES
        ):
            # transformers reads a two-dimensional mask on the host, which stalls a GPU step.
            mask = mask[:, None, None].bool()
        output = self.model(
            inputs_embeds=embedded,
            attention_mask=mask,
            output_hidden_states=self.mix is not None,
        )
        states = output.last_hidden_state
        if self.mix is not None:
            layers = torch.stack(output.hidden_states[-len(self.mix) :], -1)
            states = (layers * self.mix.softmax(0)).sum(-1)
        starts = torch.arange(pieces.shape[0], device=pieces.device)[:, None] * pieces.shape[1]
        flat = states.flatten(0, 1)
        words: Tensor = (flat[starts + first] + flat[starts + last]) * 0.5
        return words  # [batch, n, size]
