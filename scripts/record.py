"""Keep a run's metrics, one row a line, for `--check`: record.py RESULTS.json RECORDED.json"""

import json
import sys
from pathlib import Path

KEPT = ("model", "vary", "mae", "mae_warm", "rmse", "rmse_warm")

source, target = map(Path, sys.argv[1:])
rows = [json.dumps({key: row[key] for key in KEPT}) for row in json.loads(source.read_text())["results"]]
target.parent.mkdir(exist_ok=True)
target.write_text('{"results": [\n' + ",\n".join(rows) + "\n]}\n")
