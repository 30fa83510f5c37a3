"""How much the `triton` backend pads, and how much it copies back. It runs on a CPU.

python scripts/device_traffic.py TEXT [SENTENCES]
"""

import sys
from unittest import mock

from srlfast import store
from srlfast.bench.stand_ins import Counted
from srlfast.bench.workload import load_workload
from srlfast.core.propositions import propositions_of
from srlfast.models.weights import load_network
from srlfast.pipeline.flow import Pipeline
from srlfast.runtime.eager import EagerRuntime
from srlfast.runtime.fused import FusedRuntime
from srlfast.runtime.replay import Host

if __name__ == "__main__":
    words = load_workload(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else None).words
    folder = store.read_model(None)
    network = load_network(folder.spec, folder.path / store.WEIGHTS)
    runtime, copied = Counted(FusedRuntime(network, folder.spec)), []
    network.fused = False  # the kernels' references: the interpreter would take hours

    def fetch(_, tensor):
        copied.append(tensor.nbytes)
        return lambda: tensor

    with mock.patch.object(Host, "fetch", fetch):
        found = Pipeline(folder, runtime).sentences(words)
    wanted = Pipeline(folder, EagerRuntime(network)).sentences(words)

    def frames(sentence):
        return [
            (p.predicate, p.roleset, [s[:3] for s in p.spans]) for p in propositions_of(sentence)
        ]

    changed = sum(frames(one) != frames(other) for one, other in zip(found, wanted, strict=True))
    print(f"{runtime.padded / runtime.real:.2f} times the real pieces")
    print(f"{sum(copied) / len(words) / 1000:.1f} KB a sentence")
    print(f"{changed} of {len(words):,} sentences have other frames than with backend torch")
