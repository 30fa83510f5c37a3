"""Which models and CPUs the fused CPU path runs on, and where it beats ONNX Runtime."""

from srlfast import store
from srlfast.kernels.cpu import targets
from srlfast.support import hardware


def unfit_model(folder: store.ModelFolder) -> str | None:
    """Why the fused path cannot run this model, if it cannot."""
    spec, encoder, graph = folder.spec, folder.spec.settings.encoder, folder.spec.settings.graph
    config = spec.transformer.config if spec.transformer else {}
    features = encoder.word_size, encoder.lemma_size, encoder.char_size, spec.vocabularies.vectors
    given = graph.predicates != "found" and (
        encoder.freeze == "all" or encoder.predicate_lemma_size
    )
    reasons = {
        "the model is a span graph": graph.family != "words",
        "the model's encoder is not BERT or RoBERTa": config.get("model_type")
        not in ("bert", "roberta"),
        "the model's encoder is not a transformer alone": encoder.lstm_layers
        or any(features)
        or given,
        "the model's activation is not GELU": config.get("hidden_act") != "gelu",
        "the model's attention is not BERT's own": config.get("is_decoder")
        or config.get("position_embedding_type", "absolute") != "absolute",
        "the model has the full triaffine": graph.second_order == "full" and graph.steps,
        "the model's labeller is not an MLP of even size": graph.labeller != "mlp"
        or graph.label_size % 2,
        "the model is not exported as int8": store.graph_name("int8") not in folder.files,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def unfit_cpu() -> str | None:
    return None if targets.best_target() else "this CPU is not an x86 with AVX2"


def target_name() -> str | None:
    target = targets.best_target()
    return target and target.name


def passed_over(folder: store.ModelFolder) -> str | None:
    """Why `auto` does not take it. It needs vectors as wide as its rival's, but not AMX."""
    present = targets.features()
    is_onnx_faster = "avx512bw" in present and "avx512vnni" not in present
    if is_onnx_faster and hardware.is_installed("onnxruntime"):
        return "this CPU has AVX-512 without VNNI, which only ONNX Runtime uses"
    return unfit_cpu() or unfit_model(folder)
