"""`srlfast parse --ray`: files to a folder of Parquet, with Ray Data as the scheduler."""

import json
import logging
import os
import pickle
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from srlfast.core.options import Options
from srlfast.errors import DeviceError, OptionError, SrlfastError, needs_extra
from srlfast.jobs import inputs
from srlfast.jobs.local import Job
from srlfast.jobs.records import Record, Reject
from srlfast.jobs.writers import Output, Written, arrow_rows, json_lines
from srlfast.pipeline.loading import load_pipeline
from srlfast.runtime.devices import named_gpu
from srlfast.support import hardware
from srlfast.support.files import copy_mode
from srlfast.support.paths import check_overwrite
from srlfast.support.streaming import chunked

_BLOCK_BYTES = 1 << 17  # a few seconds of parsing, so that even one file keeps every actor busy
_ROWS_PER_FILE = 5000
_REJECTS = "_rejects"  # Parquet readers pass over names that start with an underscore


@contextmanager
def private_ray() -> Iterator[None]:
    """Inside, a Ray that is started listens on loopback and contacts nothing else."""
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    with needs_extra("ray", "--ray"):
        from ray._private import node, ray_constants
    # Even with the dashboard and usage reports off, the dashboard's process asks the cloud
    # providers' metadata services where it is. No option stops that, so it is not started.
    with (
        mock.patch.object(node.Node, "start_api_server"),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    # Ray Data otherwise logs an error about its own actors' arguments in every healthy run.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    with needs_extra("ray", "--ray"):
        import ray.data
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            with private_ray():
                ray.init(
                    "local", num_cpus=hardware.usable_cores(), include_dashboard=False, **quiet
                )
        else:
            ray.init(address, **quiet)
    except ConnectionError as error:
        raise DeviceError(f"no Ray cluster at {address} ({error}); check ray status") from error
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    try:
        yield ray
    except ray.exceptions.RayError as error:
        raise _ours(error) or error from None
    finally:
        ray.shutdown()


def _ours(error: BaseException | None) -> SrlfastError | None:
    """The error that a task raised, from inside Ray's wrappers."""
    found = None
    while error is not None:
        found = error if isinstance(error, SrlfastError) else found
        error = getattr(error, "cause", None) or error.__cause__
    return found and type(found)(*found.args)  # without the notes that Ray adds


def _read(batch: dict[str, Any], job: Job, rejects: Path) -> Iterator[Any]:
    """Tables of pickled records, each with its position in its file."""
    import pyarrow as pa

    def records(number: int, path: str) -> Iterator[tuple[int, Record]]:
        log = rejects / f"{number}.jsonl"
        log.unlink(missing_ok=True)  # Ray runs a task again when its node is lost
        for position, (item, _) in enumerate(inputs.read_file(path, job.source, job.named)):
            if not isinstance(item, Reject):
                yield position, item
            elif not job.skip_bad:
                raise item.error()
            else:
                rejects.mkdir(parents=True, exist_ok=True)
                with log.open("ab") as file:
                    file.write(json_lines([item._asdict()]))

    for number, path in zip(batch["number"], batch["path"], strict=True):
        found = records(number, str(path))
        for chunk in chunked(found, lambda pair: len(pair[1].text) + 1, _BLOCK_BYTES // 4):
            yield pa.table({"record": list(map(pickle.dumps, chunk))})


class _Actor:
    def __init__(self, output: Output, options: dict[str, Any]) -> None:
        self._output, self._pipeline = output, load_pipeline(**options)

    def __call__(self, batch: Any) -> Any:
        positions, records = zip(*map(pickle.loads, batch["record"].to_pylist()), strict=True)
        parsed = self._pipeline.parse([record.text for record in records])
        return arrow_rows(self._output, Written(parsed, records, positions))


def _check(job: Job) -> Path:
    out = job.out
    if out is None or job.output.format != "parquet" or not job.files or "-" in job.files:
        raise OptionError("--ray reads files and writes a folder of Parquet; give FILE... -o DIR")
    if job.resume or job.rejects or job.shard != (0, 1):
        raise OptionError(
            "--ray retries and divides the work itself; drop --resume, --rejects and --shard"
        )
    if out.exists() and not (out / "_SUCCESS").exists():
        raise OptionError(f"{out} exists and is not the output of a --ray job; choose another -o")
    check_overwrite([out], job.overwrite)
    return out.resolve()


def _limit_to(devices: Sequence[str], address: str) -> None:
    """Ray hands out the GPUs that it sees when it starts, and each actor calls its own cuda:0."""
    if not all(":" in device for device in devices):
        return
    if address != "local":
        warnings.warn(
            f"a running cluster uses all its GPUs, not only {','.join(devices)}; "
            "limit them with CUDA_VISIBLE_DEVICES where ray starts",
            stacklevel=1,
        )
        return
    indices = dict.fromkeys(int(named_gpu(device).partition(":")[2]) for device in devices)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = (visible.split(",")[index] if visible else str(index) for index in indices)
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(names)


def _opens_on(options: dict[str, Any]) -> str:
    return load_pipeline(**options).runtime.placement.device


def _usable_gpus(ray: Any, options: dict[str, Any]) -> int:
    """A node that has a GPU says whether its install can use it with these options."""
    gpus = int(ray.cluster_resources().get("GPU", 0))
    if not gpus or options["device"] == "cpu":
        return 0
    device = ray.get(ray.remote(num_cpus=0, num_gpus=1, max_calls=1)(_opens_on).remote(options))
    return 0 if device == "cpu" else gpus


def parse_files_on_ray(job: Job, address: str) -> str:
    """Every node must see the input and the output at the same paths. Returns the summary."""
    out = _check(job)
    partial, options = out.with_name(f"{out.name}.partial"), dict(job.options)
    devices = [Options(device=one).device for one in options["device"].split(",")]
    device, threads = devices[0].partition(":")[0], options["threads"] or 1
    options |= {"device": device, "threads": threads}
    if options["model"] and os.path.exists(options["model"]):
        options["model"] = os.path.abspath(options["model"])
    load_pipeline(
        options["model"], device="cpu", min_score=options["min_score"], kinds=options["kinds"]
    ).check_finds_predicates()
    _limit_to(devices, address)
    with _connected(address) as ray:
        import pyarrow.dataset

        resources = ray.cluster_resources()
        gpus = _usable_gpus(ray, options)
        actors = min(gpus or 10**9, int(resources.get("CPU", 0)) // threads)
        if not actors or (device == "cuda" and not gpus):
            raise DeviceError(
                f"the cluster has only {resources}; lower --threads or use --device cpu"
            )
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        copy_mode(out, partial)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = os.isatty(2)
        context.target_max_block_size = _BLOCK_BYTES
        files = [{"number": n, "path": os.path.abspath(path)} for n, path in enumerate(job.files)]
        # Reading and writing are a hundredth of the work, so the parsers reserve every CPU.
        texts = ray.data.from_items(files).map_batches(
            _read, fn_args=(job, partial / _REJECTS), batch_size=1, num_cpus=0
        )
        options["device"] = "cuda" if gpus else "cpu"
        parsed = texts.map_batches(
            _Actor,
            fn_constructor_args=(job.output, options),
            batch_format="pyarrow",
            batch_size=512,
            compute=ray.data.ActorPoolStrategy(size=actors),
            num_cpus=threads,
            num_gpus=1 if gpus else 0,
        )
        parsed.write_parquet(
            str(partial),
            min_rows_per_file=_ROWS_PER_FILE,
            ray_remote_args={"num_cpus": 0},
            compression="zstd",
        )
    rows = pyarrow.dataset.dataset(partial).count_rows()
    rejected = sum(log.read_bytes().count(b"\n") for log in partial.glob(f"{_REJECTS}/*"))
    if rejected and not rows and job.output.row_kind == "documents":
        first = json.loads(min(partial.glob(f"{_REJECTS}/*")).read_bytes().splitlines()[0])
        raise SrlfastError(f"no record could be read; the first fault is {Reject(**first).fault()}")
    (partial / "_SUCCESS").touch()
    shutil.rmtree(out, ignore_errors=True)
    partial.rename(out)
    summary = f"{rows:,} {job.output.row_kind} in {out}, from {actors} actors"
    return summary + (f"; {rejected:,} rejected, in {out / _REJECTS}" if rejected else "")
