"""For a fork server to import, so that its children start with the kernels loaded."""

import srlfast.cli.parse
import srlfast.jobs.parquet

srlfast.Parser.load(device="cpu", threads=1).parse("Mia left.")
