"""Reading what /metrics says, and what the alert rules make of it."""

import json
import re
import shutil
import subprocess

from prometheus_client.parser import text_string_to_metric_families

from tests.support.install import ROOT

TOKEN = "a-token-for-prometheus"
DEPLOY = ROOT / "deploy"
RULES = DEPLOY / "prometheus" / "alerts.yml"


def series(text):
    """Each value, by its name and labels as Prometheus writes them."""
    found = {}
    for family in text_string_to_metric_families(text):
        for one in family.samples:
            labels = ",".join(f'{name}="{value}"' for name, value in sorted(one.labels.items()))
            found[one.name + (f"{{{labels}}}" if labels else "")] = one.value
    return found


def alert_names():
    return re.findall(r"alert: (\w+)", RULES.read_text())


def check_firing(expected, before, after, folder):
    """Have promtool see no alert on one scrape, and just these after 35 minutes of the other."""
    history = [
        {
            "series": name,
            "values": f"{before[name]}+0x40 " if name in before else "_x41 ",
        }
        for name in after
    ]
    for one in history:
        one["values"] += f"{after[one['series']]}+0x40"
    firing = 'count by (alertname) (max_over_time(ALERTS{alertstate="firing"}[40m]))'
    checks = [
        {
            "expr": f"{firing} > bool 0",
            "eval_time": at,
            "exp_samples": [{"labels": f'{{alertname="{one}"}}', "value": 1} for one in names],
        }
        for at, names in (("40m", []), ("76m", expected))
    ]
    test = {"interval": "1m", "input_series": history, "promql_expr_test": checks}
    (folder / "test.json").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    command = [shutil.which("promtool"), "test", "rules", folder / "test.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
